"""This module finds the code of a model's family, and has it fetch and load the model."""

from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

import numpy as np

from stenopool.errors import StenopoolError
from stenopool.models.families import ModelFamily, capabilities_of, family_of
from stenopool.options import JobOptions
from stenopool.pipeline.window import SAMPLE_RATE
from stenopool.settings import Settings
from stenopool_worker.engines.cache import ModelCache, ProgressCallback
from stenopool_worker.engines.device import Device, choose_device
from stenopool_worker.engines.interface import (
    Engine,
    LanguageDetector,
    SpeechModel,
    TranscriptionRequest,
    WindowAudio,
)
from stenopool_worker.engines.language_detection import WithLanguageDetector


class EngineModule(Protocol):
    """The module that a row of `MODEL_FAMILIES` names has these two functions."""

    def fetch(self, name: str, cache: ModelCache, on_progress: ProgressCallback) -> Path:
        """Return the folder of the model's files, after downloading and converting them if need be."""

    def load(self, name: str, folder: Path, device: Device) -> SpeechModel:
        """Load the model from that folder onto the device."""


def fetch_model(settings: Settings, name: str, on_progress: ProgressCallback = lambda share: None) -> Path:
    """Return the model's folder, after fetching it and any language detector that it needs."""
    family = _family(settings, name)
    folder = _module_of(family).fetch(name, ModelCache(settings.model_cache), on_progress)
    if not family.capabilities.detects_language:
        fetch_model(settings, _detector_name(settings))
    return folder


def load_engine(settings: Settings, name: str, on_progress: ProgressCallback = lambda share: None) -> Engine:
    """Load a model. The device is chosen first, so that a missing GPU is reported before a long download."""
    device, family = choose_device(settings.device, settings.batch_size), _family(settings, name)
    model = _module_of(family).load(name, fetch_model(settings, name, on_progress), device)
    if family.capabilities.detects_language:
        return cast(Engine, model)
    detector = cast(LanguageDetector, load_engine(settings, _detector_name(settings)))
    return WithLanguageDetector(model, family.capabilities_of(name).languages, detector)


def warm_up(engine: Engine) -> None:
    """Run the model once. CUDA loads its libraries at first use, so a broken installation shows only then."""
    silence = [WindowAudio(np.zeros(SAMPLE_RATE, np.float32), [])]
    engine.encode(silence)
    language = engine.detect_language(silence)
    if silence[0].encoding is None:  # The engine encodes nothing ahead, so its own model has not run yet.
        engine.transcribe([TranscriptionRequest(silence[0], JobOptions(), language)])


def _family(settings: Settings, name: str) -> ModelFamily:
    """Return the model's family. A fine-tune's name need not show that, but its configuration does."""
    family = family_of(name)
    if family.pattern or name.count("/") != 1 or name.startswith((".", "/", "~")):
        return family
    return family_of(name, ModelCache(settings.model_cache).model_type(name))


def _detector_name(settings: Settings) -> str:
    capabilities = capabilities_of(name := settings.language_detection_model)
    if not capabilities.detects_language or len(capabilities.languages) == 1:
        message = f"STENOPOOL_LANGUAGE_DETECTION_MODEL: {name} cannot detect languages. Use base or small."
        raise StenopoolError("invalid_setting", message)
    return name


def _module_of(family: ModelFamily) -> EngineModule:
    return cast(EngineModule, import_module(family.engine_module))
