"""The engine: check every window, and spend more only on those that fail."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from stenopool.models.capabilities import Capabilities
from stenopool.options import JobOptions
from stenopool.pipeline.window import SAMPLE_RATE, WindowResult
from stenopool_worker.engines.interface import TranscriptionRequest, WindowAudio
from stenopool_worker.engines.whisper.device import Device
from stenopool_worker.engines.whisper.gpu import batch_for, free_gpu_bytes
from stenopool_worker.engines.whisper.model import Model
from stenopool_worker.engines.whisper.results import readings
from stenopool_worker.engines.whisper.search import draft
from stenopool_worker.recognition import splitting

# Three halvings leave parts of about 4 s, which fit the token limit in any script.
_MAX_SPLITS = 3


class WhisperEngine:
    def __init__(self, name: str, folder: Path, device: Device) -> None:
        self.device, self.replicas, self.slots = device.kind, device.replicas, device.slots
        self._model = Model(folder, device)
        weights_bytes = (folder / "model.bin").stat().st_size
        self.batch_size = device.batch_size or batch_for(free_gpu_bytes(), weights_bytes)
        named = Capabilities.by_name(name)
        languages = named.languages & self._model.vocabulary.languages
        self._abilities = Capabilities(name, languages, named.translates and len(languages) > 1)

    def warm_up(self) -> None:
        """CUDA loads its libraries at first use, so a broken installation shows only then."""
        self._model.languages([WindowAudio(np.zeros(SAMPLE_RATE, np.float32), [])])

    def check(self, options: JobOptions) -> None:
        self._abilities.check(options, len(self._model.vocabulary.encode(options.hint)))

    def encode(self, clips: Sequence[WindowAudio]) -> None:
        self._model.encode(clips)

    def vote(self, clips: Sequence[WindowAudio]) -> str:
        if len(self._abilities.languages) == 1:
            return "en"
        tally: Counter[str] = Counter()
        for clip, probabilities in zip(clips, self._model.languages(clips), strict=True):
            speech = sum(end - start for start, end in clip.speech)
            tally.update({language: round(share * speech) for language, share in probabilities.items()})
        return tally.most_common(1)[0][0]

    def read(self, requests: Sequence[TranscriptionRequest]) -> list[WindowResult]:
        return self._read(requests, _MAX_SPLITS)

    def _read(self, requests: Sequence[TranscriptionRequest], splits_left: int) -> list[WindowResult]:
        self.encode([request.clip for request in requests])
        found = readings(self._model, draft(self._model, requests))
        if not splits_left:
            return found
        return [
            self._mended(request, reading, splits_left)
            for request, reading in zip(requests, found, strict=True)
        ]

    def _mended(self, request: TranscriptionRequest, reading: WindowResult, splits_left: int) -> WindowResult:
        edges = splitting.cuts(request.clip, reading)
        if not edges:
            return reading
        spoken = {
            first: clip for first, stop in pairwise(edges) if (clip := request.clip.part(first, stop)).speech
        }
        parts = [replace(request, clip=clip, context=[]) for clip in spoken.values()]
        if request.options.multilingual:  # A change of language is a common cause of skipped speech.
            parts = [replace(part, language=self.vote([part.clip])) for part in parts]
        one_phrase = request.options.timestamps == "none" and not request.options.multilingual
        again = splitting.rejoined(self._read(parts, splits_left - 1), list(spoken), one_phrase=one_phrase)
        return min(reading, again, key=splitting.doubtful_seconds)
