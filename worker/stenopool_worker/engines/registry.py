"""This module finds the code of a model's family, and has it fetch and load the model."""

from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

import numpy as np

from stenopool.models.families import family_of
from stenopool.pipeline.window import SAMPLE_RATE
from stenopool.settings import Settings
from stenopool_worker.engines.cache import ModelCache, ProgressCallback
from stenopool_worker.engines.device import Device, choose_device
from stenopool_worker.engines.interface import Engine, WindowAudio


class EngineModule(Protocol):
    """The module that a row of `MODEL_FAMILIES` names has these two functions."""

    def fetch(self, name: str, cache: ModelCache, on_progress: ProgressCallback) -> Path:
        """Return the folder of the model's files, after downloading and converting them if need be."""

    def load(self, name: str, folder: Path, device: Device) -> Engine:
        """Load the model from that folder onto the device."""


def fetch_model(settings: Settings, name: str, on_progress: ProgressCallback = lambda share: None) -> Path:
    return _module_of(name).fetch(name, ModelCache(settings.model_cache), on_progress)


def load_engine(settings: Settings, name: str, on_progress: ProgressCallback = lambda share: None) -> Engine:
    """Load a model. The device is chosen first, so that a missing GPU is reported before a long download."""
    device = choose_device(settings.device, settings.batch_size)
    return _module_of(name).load(name, fetch_model(settings, name, on_progress), device)


def warm_up(engine: Engine) -> None:
    """Run the model once. CUDA loads its libraries at first use, so a broken installation shows only then."""
    silence = [WindowAudio(np.zeros(SAMPLE_RATE, np.float32), [])]
    engine.encode(silence)
    engine.detect_language(silence)


def _module_of(name: str) -> EngineModule:
    return cast(EngineModule, import_module(family_of(name).engine_module))
