"""This module turns the tokens of Parakeet or Granite into timed words, under a job's options."""

import re
from collections.abc import Sequence
from functools import lru_cache
from math import exp
from statistics import fmean
from typing import cast

import numpy as np

from stenopool.models.capabilities import Capabilities
from stenopool.options import JobOptions
from stenopool.pipeline.results import TimedWord
from stenopool_worker.engines.conformer.boosting import decode_with_terms
from stenopool_worker.engines.conformer.network import Emission, Network
from stenopool_worker.engines.conformer.padding import PADDED_LENGTHS
from stenopool_worker.engines.conformer.spelled_numbers import spelled_to_fit
from stenopool_worker.engines.conformer.transducer import Transducer
from stenopool_worker.engines.device import Device
from stenopool_worker.engines.grammar_search import follow_grammar
from stenopool_worker.engines.interface import EngineResult, OutOfMemory, TranscriptionRequest, WindowAudio
from stenopool_worker.engines.spectrogram import Floats
from stenopool_worker.engines.words import group_into_words
from stenopool_worker.stages import timed

_WINDOW_BYTES = 200e6  # This first guess at a window's GPU memory is checked by the warm-up.
# A CTC model may write a mark twice in a long pause, once at each end of it.
_DOUBLED_MARK = re.compile(r"(?<![.,?!])([.,?!])\1$")
_MAX_GRAMMAR_PATHS = 32
_LANGUAGES_OF_SCRIPTS = {r"\p{Greek}": {"el"}, r"\p{Cyrillic}": {"bg", "ru", "uk"}}


class ConformerEngine:
    def __init__(self, name: str, capabilities: Capabilities, network: Network, device: Device) -> None:
        self.device, self.replicas, self.threads = device.kind, device.replicas, device.threads
        self._name, self._capabilities, self._network = name, capabilities, network
        self._penalties = lru_cache(maxsize=32)(self._penalties_for)
        self.inference_batch_size = device.inference_batch_size(_WINDOW_BYTES)
        if device.card:
            self._claim_memory()

    def check_options(self, options: JobOptions) -> None:
        self._capabilities.check(self._name, options)

    def encode(self, windows: Sequence[WindowAudio]) -> None:
        """Encode nothing ahead, since the language vote may yet send the windows to another model."""

    def transcribe(self, requests: Sequence[TranscriptionRequest]) -> list[EngineResult]:
        network, rows = self._network, self.inference_batch_size
        plain = [
            r
            for r in requests
            if network.decodes_in_graph and not (r.options.vocabulary or r.options.grammar)
        ]
        new = [r.window for r in requests if r not in plain and r.window.encoding is None]
        with timed("encode"):
            found = network.decode(
                [r.window.audio for r in plain], [self._penalties_of(r) for r in plain], rows
            )
            for window, frames in zip(new, network.encode([w.audio for w in new], rows), strict=True):
                window.encoding = frames
        decoded = dict(zip(plain, found, strict=True))
        return [self._result(r, decoded[r]) if r in decoded else self._search(r) for r in requests]

    def _claim_memory(self) -> None:
        """Run the largest shape, so that the memory is taken now. Halve the inference batch until it fits."""
        while True:
            size = self.inference_batch_size
            try:
                self._network.decode([np.zeros(PADDED_LENGTHS[-1], np.float32)] * size, [], size)
                return
            except OutOfMemory:
                if size == 1:
                    raise
                self.inference_batch_size = size // 2

    def _search(self, request: TranscriptionRequest) -> EngineResult:
        """Decode one window on the CPU."""
        options, frames = request.options, cast(Floats, request.window.encoding)
        with timed("decode"):
            transducer = Transducer(
                self._network, self._network.for_search(frames), self._penalties_of(request)
            )
            if not options.grammar:
                return self._result(request, decode_with_terms(transducer, options.vocabulary))
            path = follow_grammar(transducer, self._network.table, options.grammar, _MAX_GRAMMAR_PATHS)
        if not path.fits:
            heard = self._timed_words(decode_with_terms(transducer, ()), request.window.seconds)
            if spelled := spelled_to_fit(heard, request.language, self._network.table, options.grammar):
                return EngineResult([spelled])
        pairs = zip(path.state.emissions, path.written, strict=True)
        emissions = [emission._replace(token=token) for emission, token in pairs if token is not None]
        words = self._timed_words(emissions, request.window.seconds)
        return EngineResult([words], warning_codes=[] if path.fits else ["grammar_mismatch"])

    def _penalties_of(self, request: TranscriptionRequest) -> Floats:
        # A grammar spells out all that may be written, in any script.
        language = "" if request.options.grammar else request.language
        return self._penalties(language, request.options.decoding.suppress_regex)

    def _penalties_for(self, language: str, suppress_regex: str | None) -> Floats:
        """The model cannot be told the language, so it is kept from other scripts, apart from Latin."""
        table = self._network.table
        scripts = [
            script for script, own in _LANGUAGES_OF_SCRIPTS.items() if language and language not in own
        ]
        penalties = np.array([0 if spelling else -np.inf for spelling in table.spellings], np.float32)
        for pattern in filter(None, [suppress_regex, *scripts]):
            penalties[table.matching(pattern)] = -np.inf
        penalties[table.end_token] = 0
        return penalties

    def _result(self, request: TranscriptionRequest, emissions: Sequence[Emission]) -> EngineResult:
        threshold = request.options.decoding.log_prob_threshold
        is_unsure = emissions and fmean(emission.log_prob for emission in emissions) < threshold
        words = self._timed_words(emissions, request.window.seconds)
        codes, remembers = ["low_confidence"] if is_unsure else [], self._network.first_prediction is not None
        return EngineResult([words], warning_codes=codes, may_skip_repeats=remembers)

    def _timed_words(self, emissions: Sequence[Emission], seconds: float) -> list[TimedWord]:
        network, words, first = self._network, [], 0
        (early, late), frame = network.word_margins, network.frame_seconds
        for word in group_into_words([e.token for e in emissions], network.table.spellings.__getitem__):
            spoken = emissions[first : first + (word.spoken or len(word.tokens))]
            first += len(word.tokens)
            start = min(max(spoken[0].frame * frame - early, 0), seconds)
            latest = emissions[first].frame * frame - early if first < len(emissions) else seconds
            end = min((spoken[-1].frame + max(spoken[-1].duration, 1)) * frame + late, latest, seconds)
            probability = round(sum(exp(emission.log_prob) for emission in spoken) / len(spoken), 4)
            text, times = _DOUBLED_MARK.sub(r"\1", word.text), (round(start, 3), round(max(start, end), 3))
            words.append(TimedWord(text, word.tokens, *times, probability))
        return words
