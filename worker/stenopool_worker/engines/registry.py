"""This module finds the code of a model's family, which then fetches and loads the model."""

from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

import numpy as np
import structlog

from stenopool.errors import StenopoolError
from stenopool.models.capabilities import Capabilities
from stenopool.models.families import ModelFamily, capabilities_of, family_of, is_hub_id
from stenopool.options import JobOptions
from stenopool.pipeline.window import SAMPLE_RATE
from stenopool.settings import Settings
from stenopool_worker.engines.cache import ModelCache
from stenopool_worker.engines.cuda.batch_size import MAX_BATCH_SIZE
from stenopool_worker.engines.cuda.driver import list_cards
from stenopool_worker.engines.cuda.runtimes import GpuUnusable
from stenopool_worker.engines.device import Device, cpu_device, gpu_device
from stenopool_worker.engines.device_errors import call_on_device
from stenopool_worker.engines.interface import (
    Engine,
    EngineBroken,
    MultilingualEngine,
    OutOfMemory,
    SpeechModel,
    TranscriptionRequest,
    WindowAudio,
)
from stenopool_worker.engines.language_detection import WithLanguageDetector
from stenopool_worker.engines.progress import ProgressCallback
from stenopool_worker.engines.speech_detector import fetch_speech_detector

_MEMORY_REMEDY = "Free the card's memory, choose another with CUDA_VISIBLE_DEVICES, or take a smaller model."
_DRIVER_REMEDY = (
    "Check with nvidia-smi that the driver works, and restart the machine if it was just upgraded."
)

log = structlog.get_logger()


class EngineModule(Protocol):
    """The module that a row of `MODEL_FAMILIES` names has these two functions."""

    def fetch(self, name: str, cache: ModelCache, on_progress: ProgressCallback) -> Path:
        """Return the folder of the model's files, after downloading and converting them if need be."""

    def load(self, name: str, folder: Path, device: Device) -> SpeechModel:
        """Load the model from that folder onto the device."""


def fetch_model(settings: Settings, name: str, on_progress: ProgressCallback = lambda share: None) -> Path:
    """Return the model's folder, after fetching it and the detectors of speech and language that it needs."""
    family = _family(settings, name)
    if family.members:
        for member in family.members:
            fetch_model(settings, member, on_progress)
        return settings.model_cache.expanduser()
    folder = _module_of(family).fetch(name, ModelCache(settings.model_cache), on_progress)
    fetch_speech_detector(settings.model_cache)
    if not _detects_language(family.capabilities_of(name)):
        fetch_model(settings, _detector_name(settings))
    return folder


def load_engine(settings: Settings, name: str, on_progress: ProgressCallback = lambda share: None) -> Engine:
    """Load a model onto the first GPU if the settings allow that and it works there, or else on the CPU."""
    if settings.device != "cpu":
        try:
            if engine := _load_on_card(settings, name, on_progress):
                return engine
        except GpuUnusable as error:
            if settings.device == "cuda":
                raise
            _warn_of_fallback(error.message)
    return _load(settings, name, cpu_device(settings.batch_size), on_progress)


def _load_on_card(settings: Settings, name: str, on_progress: ProgressCallback) -> Engine | None:
    """Load the model and run it once. A missing GPU is reported before a long download."""
    try:
        if not (cards := list_cards()):
            if settings.device == "cuda":
                raise GpuUnusable("STENOPOOL_DEVICE is cuda, but CUDA finds no GPU.")
            return None
        engine = call_on_device(_load, settings, name, gpu_device(cards[0], settings.batch_size), on_progress)
        warm_up(engine)
    except (OutOfMemory, EngineBroken) as error:
        remedy = _MEMORY_REMEDY if isinstance(error, OutOfMemory) else _DRIVER_REMEDY
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise GpuUnusable(f"{cause}. {remedy}") from error
    if settings.batch_size and settings.batch_size > MAX_BATCH_SIZE:
        message = f"STENOPOOL_BATCH_SIZE is taken as {MAX_BATCH_SIZE}, the most that is safe on a GPU."
        log.warning("batch_size_bounded", notice=message)
    return engine


def _load(settings: Settings, name: str, device: Device, on_progress: ProgressCallback) -> Engine:
    family = _family(settings, name)
    if family.members:
        members = {member: _load(settings, member, device, on_progress) for member in family.members}
        return cast(Engine, import_module(family.engine_module).combine(name, members))
    model = _module_of(family).load(name, fetch_model(settings, name, on_progress), device)
    if _detects_language(family.capabilities_of(name)):
        return cast(Engine, model)
    detector = cast(MultilingualEngine, _load(settings, _detector_name(settings), device, on_progress))
    return WithLanguageDetector(model, family.capabilities_of(name).languages, detector)


@cache
def _warn_of_fallback(cause: str) -> None:
    """Log the warning once, however many models have the same cause."""
    log.warning("gpu_unusable", notice=f"The GPU cannot be used, so the CPU does the work. {cause}")


def warm_up(engine: Engine) -> None:
    """Run the model once. CUDA loads its libraries at first use, so a broken installation shows only then."""
    silence = [WindowAudio(np.zeros(SAMPLE_RATE, np.float32), [])]
    engine.encode(silence)
    language = engine.detect_language(silence)
    if engine.device == "cuda" or silence[0].encoding is None:  # On a CPU, running the encoder is enough.
        engine.transcribe([TranscriptionRequest(silence[0], JobOptions(), language)])


def _family(settings: Settings, name: str) -> ModelFamily:
    """Return the model's family. A fine-tune's name need not show that, but its configuration does."""
    family = family_of(name)
    if family.pattern or not is_hub_id(name):
        return family
    return family_of(name, ModelCache(settings.model_cache).model_type(name))


def _detector_name(settings: Settings) -> str:
    if not _detects_language(capabilities_of(name := settings.language_detection_model)):
        message = f"STENOPOOL_LANGUAGE_DETECTION_MODEL: {name} cannot detect languages. Use base or small."
        raise StenopoolError("invalid_setting", message)
    return name


def _detects_language(capabilities: Capabilities) -> bool:
    return capabilities.detects_language and len(capabilities.languages) > 1


def _module_of(family: ModelFamily) -> EngineModule:
    return cast(EngineModule, import_module(family.engine_module))
