"""This module is the Parakeet family's entry point: it fetches a model, and loads it as an engine."""

from pathlib import Path

from stenopool.models.families import PARAKEET
from stenopool_worker.engines.cache import CheckpointFormat, ModelCache
from stenopool_worker.engines.conformer.checkpoint import FILE_PATTERNS
from stenopool_worker.engines.conformer.engine import ConformerEngine
from stenopool_worker.engines.cuda import runtimes
from stenopool_worker.engines.device import Device
from stenopool_worker.engines.parakeet.files import JOINT_FILE
from stenopool_worker.engines.parakeet.network import ParakeetNetwork
from stenopool_worker.engines.progress import ProgressCallback


def load(name: str, folder: Path, device: Device) -> ConformerEngine:
    if device.card:
        runtimes.prepare_onnx_runtime(device.card)
    return ConformerEngine(name, PARAKEET.capabilities_of(name), ParakeetNetwork(folder, device.kind), device)


def fetch(name: str, cache: ModelCache, on_progress: ProgressCallback) -> Path:
    checkpoint = CheckpointFormat(FILE_PATTERNS, lambda folder: (folder / JOINT_FILE).exists(), _convert)
    return cache.fetch(name, checkpoint, on_progress)


def _convert(source: Path, target: Path, on_progress: ProgressCallback) -> None:
    from stenopool_worker.engines.parakeet.convert import convert  # onnx is slow to import.

    convert(source, target, on_progress)
