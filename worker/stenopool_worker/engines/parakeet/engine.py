"""This module is the Parakeet family's entry point: it fetches a model, and loads it as an engine."""

from collections.abc import Sequence
from itertools import chain
from math import exp
from pathlib import Path
from statistics import fmean
from typing import cast

from stenopool.models.families import PARAKEET
from stenopool.options import JobOptions
from stenopool.pipeline.results import TimedWord
from stenopool_worker.engines.cache import WEIGHT_FILES, CheckpointFormat, ModelCache
from stenopool_worker.engines.cuda.runtimes import prepare_onnx_runtime
from stenopool_worker.engines.device import Device
from stenopool_worker.engines.grammar_search import follow_grammar
from stenopool_worker.engines.interface import EngineResult, TranscriptionRequest, WindowAudio, grouped
from stenopool_worker.engines.parakeet.boosting import after_term, vocabulary_of
from stenopool_worker.engines.parakeet.files import JOINT_FILE
from stenopool_worker.engines.parakeet.lockstep import LockstepDecoder
from stenopool_worker.engines.parakeet.model import Model
from stenopool_worker.engines.parakeet.transducer import Emission, Transducer
from stenopool_worker.engines.progress import ProgressCallback
from stenopool_worker.engines.spectrogram import Floats
from stenopool_worker.engines.words import group_into_words
from stenopool_worker.stages import timed

_WINDOW_BYTES = 200e6  # A window's GPU memory is mostly the first convolution's output and its copies.
_MAX_GRAMMAR_PATHS = 32
_LANGUAGES_OF_SCRIPTS = {r"\p{Greek}": {"el"}, r"\p{Cyrillic}": {"bg", "ru", "uk"}}
_PATTERNS = ("*.json", *WEIGHT_FILES)


class ParakeetEngine:
    def __init__(self, name: str, folder: Path, device: Device) -> None:
        self.device, self.replicas, self.threads = device.kind, device.replicas, device.threads
        self._name, self._model = name, Model(folder, device.kind)
        self._lockstep = LockstepDecoder(self._model, folder) if device.card else None
        self.inference_batch_size = device.inference_batch_size(_WINDOW_BYTES)
        texts, blank = self._model.table.texts, self._model.blank
        self._special_tokens = [token for token, text in enumerate(texts) if not text and token != blank]

    def check_options(self, options: JobOptions) -> None:
        PARAKEET.capabilities_of(self._name).check(self._name, options)

    def encode(self, windows: Sequence[WindowAudio]) -> None:
        """Encode nothing ahead, since the language vote may yet send the windows to another model."""

    def transcribe(self, requests: Sequence[TranscriptionRequest]) -> list[EngineResult]:
        if new := [request.window for request in requests if request.window.encoding is None]:
            for window, encoding in zip(new, self._model.encode([w.audio for w in new]), strict=True):
                window.encoding = encoding
        frames = {request: cast(Floats, request.window.encoding) for request in requests}
        with timed("decode"):
            together = self._decode_in_lockstep(frames)
        return [
            self._result(request, together[request]) if request in together else self._search(request, own)
            for request, own in frames.items()
        ]

    def _decode_in_lockstep(
        self, frames: dict[TranscriptionRequest, Floats]
    ) -> dict[TranscriptionRequest, list[Emission]]:
        """Decode on the GPU those windows that need no search for a vocabulary or a grammar."""
        decoded: dict[TranscriptionRequest, list[Emission]] = {}
        plain = [r for r in frames if not (r.options.vocabulary or r.options.grammar)]
        for group in grouped(
            plain, lambda request: (request.language, request.options.decoding.suppress_regex)
        ):
            if self._lockstep:
                found = self._lockstep([frames[request] for request in group], self._forbidden(group[0]))
                decoded |= zip(group, found, strict=True)
        return decoded

    def _search(self, request: TranscriptionRequest, frames: Floats) -> EngineResult:
        """Decode one window on the CPU."""
        options = request.options
        transducer = Transducer(self._model, frames, self._forbidden(request))
        if not options.grammar:
            with timed("decode"):
                emissions = _decode(transducer, options.vocabulary)
            return self._result(request, emissions)
        with timed("decode"):
            path = follow_grammar(transducer, self._model.table, options.grammar, _MAX_GRAMMAR_PATHS)
        pairs = zip(path.state.emissions, path.written, strict=True)
        emissions = [emission._replace(token=token) for emission, token in pairs if token is not None]
        words = self._timed_words(emissions, request.window.seconds)
        return EngineResult([words], warning_codes=[] if path.fits else ["grammar_mismatch"])

    def _forbidden(self, request: TranscriptionRequest) -> list[int]:
        # A grammar spells out all that may be written, in any script.
        scripts = [] if request.options.grammar else _foreign_scripts(request.language)
        patterns = filter(None, [request.options.decoding.suppress_regex, *scripts])
        return [*self._special_tokens, *chain.from_iterable(map(self._model.table.matching, patterns))]

    def _result(self, request: TranscriptionRequest, emissions: Sequence[Emission]) -> EngineResult:
        threshold = request.options.decoding.log_prob_threshold
        is_unsure = emissions and fmean(emission.log_prob for emission in emissions) < threshold
        words = self._timed_words(emissions, request.window.seconds)
        return EngineResult([words], warning_codes=["low_confidence"] if is_unsure else [])

    def _timed_words(self, emissions: Sequence[Emission], seconds: float) -> list[TimedWord]:
        words, first, frame = [], 0, self._model.frame_seconds
        for word in group_into_words([e.token for e in emissions], self._model.table.spellings.__getitem__):
            spoken = emissions[first : first + (word.spoken or len(word.tokens))]
            first += len(word.tokens)
            stop = spoken[-1].frame + max(spoken[-1].duration, 1)
            stop = min([stop, *(following.frame for following in emissions[first : first + 1])])
            start, end = (round(min(number * frame, seconds), 3) for number in (spoken[0].frame, stop))
            probability = round(fmean(exp(emission.log_prob) for emission in spoken), 4)
            words.append(TimedWord(word.text, word.tokens, start, end, probability))
        return words


def _foreign_scripts(language: str) -> list[str]:
    """The model cannot be told the language, so it is kept from other scripts. Any may have Latin names."""
    return [script for script, own in _LANGUAGES_OF_SCRIPTS.items() if language and language not in own]


def _decode(transducer: Transducer, terms: tuple[str, ...]) -> list[Emission]:
    """Take the model's best token at each step, unless a word that begins there can be one of the terms."""
    state, texts, vocabulary = transducer.start, transducer.model.table.texts, vocabulary_of(terms)
    while not transducer.is_at_end(state):
        may_begin_term = terms and texts[state.best_token].startswith(" ")
        state = (after_term(state, vocabulary) if may_begin_term else None) or state.greedy_next
    return list(state.emissions)


def load(name: str, folder: Path, device: Device) -> ParakeetEngine:
    if device.card:
        prepare_onnx_runtime(device.card)
    return ParakeetEngine(name, folder, device)


def fetch(name: str, cache: ModelCache, on_progress: ProgressCallback) -> Path:
    checkpoint = CheckpointFormat(_PATTERNS, lambda folder: (folder / JOINT_FILE).exists(), _convert)
    return cache.fetch(name, checkpoint, on_progress)


def _convert(source: Path, target: Path, on_progress: ProgressCallback) -> None:
    from stenopool_worker.engines.parakeet.convert import convert  # onnx is slow to import.

    convert(source, target, on_progress)
