"""This module is the Whisper family's entry point: it fetches a model, and loads it as an engine."""

from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import replace
from pathlib import Path

from stenopool.errors import StenopoolError
from stenopool.models.families import capabilities_of, expand_short_name
from stenopool.options import JobOptions
from stenopool_worker.audio.samples import Interval
from stenopool_worker.engines.cache import WEIGHT_FILES, CheckpointFormat, ModelCache
from stenopool_worker.engines.cuda.runtimes import prepare_ctranslate2
from stenopool_worker.engines.device import Device
from stenopool_worker.engines.interface import EngineResult, TranscriptionRequest, WindowAudio
from stenopool_worker.engines.progress import ProgressCallback
from stenopool_worker.engines.whisper import language
from stenopool_worker.engines.whisper.ctranslate2_model import CTranslate2Model
from stenopool_worker.engines.whisper.decoder import STEP_FILE
from stenopool_worker.engines.whisper.encoders import GRAPH_FILE
from stenopool_worker.engines.whisper.model import Model
from stenopool_worker.engines.whisper.onnx_model import OnnxModel
from stenopool_worker.engines.whisper.results import timed_results
from stenopool_worker.engines.whisper.search import best_hypotheses

_SMALL_FILES = ("*.json", "merges.txt", "vocabulary.txt")
# Base was measured to lose little when its later encoder layers attend to their keys in pairs, and small
# to lose words. Any model that is not listed, such as a fine-tune, attends to every key.
_WHOLE_LAYERS = {"openai/whisper-base": 1}


class WhisperEngine:
    def __init__(self, name: str, folder: Path, device: Device) -> None:
        self.device, self.replicas, self.threads = device.kind, device.replicas, device.threads
        self._name, self._folder = name, folder
        has_graphs = not device.card and (folder / STEP_FILE).exists()
        whole_layers = _WHOLE_LAYERS.get(expand_short_name(name))
        self._model: Model = (
            OnnxModel(folder, whole_layers) if has_graphs else CTranslate2Model(folder, device)
        )
        self.inference_batch_size = device.inference_batch_size(device.replicas * _window_bytes(folder))
        # The tokenizer may show that the model can do less than its name suggests.
        named = capabilities_of(name)
        self.languages = named.languages & self._model.tokenizer.languages
        translates = named.translates and len(self.languages) > 1
        self._capabilities = replace(named, languages=self.languages, translates=translates)

    def check_options(self, options: JobOptions) -> None:
        self._capabilities.check(self._name, options, lambda text: len(self._model.tokenizer.encode(text)))

    def tokenizer_definition(self) -> str:
        return (self._folder / "tokenizer.json").read_text("utf-8")

    def encode(self, windows: Sequence[WindowAudio]) -> None:
        self._model.encode(windows)

    def detect_language(self, windows: Sequence[WindowAudio]) -> str:
        return self.language_votes(windows).most_common(1)[0][0]

    def language_votes(self, windows: Sequence[WindowAudio]) -> Counter[str]:
        return language.votes(self._model, windows)

    def language_doubts(
        self, requests: Sequence[TranscriptionRequest], results: Sequence[EngineResult]
    ) -> list[list[Interval]]:
        return language.doubts(self._model, requests)

    def language_of(self, window: WindowAudio, expected: str | None, allowed: Set[str]) -> str:
        return language.language_of(self._model, window, expected, allowed & self.languages)

    def transcribe(self, requests: Sequence[TranscriptionRequest]) -> list[EngineResult]:
        self.encode([request.window for request in requests])
        return timed_results(self._model, best_hypotheses(self._model, requests))


def load(name: str, folder: Path, device: Device) -> WhisperEngine:
    if device.card:
        prepare_ctranslate2(device.card)
    return WhisperEngine(name, folder, device)


def fetch(name: str, cache: ModelCache, on_progress: ProgressCallback) -> Path:
    patterns = (*_SMALL_FILES, "model.bin", *WEIGHT_FILES)
    checkpoint = CheckpointFormat(patterns, _is_converted, _convert, guess_number=_guess_format)
    return cache.fetch(name, checkpoint, on_progress)


def _window_bytes(folder: Path) -> float:
    """Estimate a window's GPU memory, for attention and five beams: 90 MB for base, 580 for large-v3."""
    return 64e6 + (folder / "model.bin").stat().st_size / 6


def _guess_format(entry: Path) -> int:
    """Format 0 lacks the decoder's graphs. A model that came in CTranslate2's format can have no graphs."""
    return 0 if (entry / GRAPH_FILE).exists() and not (entry / STEP_FILE).exists() else 1


def _is_converted(folder: Path) -> bool:
    converted = (folder / "model.bin").exists()
    if converted and not (folder / "tokenizer.json").exists():
        message = f"{folder} has no tokenizer.json. Copy its base model's."
        raise StenopoolError("invalid_model", message, "model")
    return converted


def _convert(source: Path, target: Path, on_progress: ProgressCallback) -> None:
    from stenopool_worker.engines.whisper.convert import convert  # onnx is slow to import.

    convert(source, target, on_progress)
