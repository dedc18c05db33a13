"""This package holds what Parakeet and Granite share: Conformer layers, and decoding frame by frame."""
