"""This package runs NVIDIA's Parakeet TDT models: a Conformer encoder, and a transducer as the decoder."""
