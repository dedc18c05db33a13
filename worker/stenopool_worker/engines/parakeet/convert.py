"""This module converts a Parakeet TDT model from Transformers' format to ONNX graphs, without PyTorch."""

from pathlib import Path

from stenopool.models.families import PARAKEET
from stenopool_worker.engines.conformer.checkpoint import copy_configuration
from stenopool_worker.engines.parakeet import files
from stenopool_worker.engines.parakeet.decoder_graphs import write_greedy_step, write_joint, write_predictor
from stenopool_worker.engines.parakeet.encoder_graph import write_encoder
from stenopool_worker.engines.progress import ProgressCallback
from stenopool_worker.engines.tensors import CheckpointTensors


def convert(source: Path, target: Path, advance: ProgressCallback) -> None:
    """Write the graphs for both devices, so that one model cache serves every kind of worker."""
    config = copy_configuration(source, target, PARAKEET.model_type, "Parakeet TDT")
    weights, encoder = CheckpointTensors(source), config["encoder_config"]
    write_predictor(weights, config, target / files.PREDICTOR_FILE)
    write_joint(weights, config, target / files.JOINT_FILE)
    write_greedy_step(weights, config, target / files.GREEDY_STEP_FILE)
    for_cpu, for_gpu = target / files.ENCODER_FILES["cpu"], target / files.ENCODER_FILES["cuda"]
    write_encoder(weights, encoder, for_cpu, half=False, advance=lambda share: advance(share / 2))
    write_encoder(weights, encoder, for_gpu, half=True, advance=lambda share: advance(0.5 + share / 2))
