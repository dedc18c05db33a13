"""This module pairs a model that names no language with one that does.

Such a model writes nonsense for a language that it does not know, and is unsure of it. So the detector is
also asked about every window whose words are doubtful, wherever in the recording that lies.
"""

from collections import Counter
from collections.abc import Sequence, Set
from statistics import fmean

from stenopool_worker.audio.samples import total_seconds
from stenopool_worker.engines.interface import (
    EngineResult,
    LanguageDetector,
    SpeechModel,
    TranscriptionRequest,
    WindowAudio,
)

_DOUBTFUL_PROBABILITY = 0.75
_SHORTEST_CHECKED_SECONDS = 1.5  # On less speech, the detector only guesses.
# The detector mistakes some accents for rare languages, so it is believed only if the known ones get less.
_MAX_KNOWN_SHARE = 0.1


class WithLanguageDetector:
    def __init__(self, model: SpeechModel, languages: Set[str], detector: LanguageDetector) -> None:
        self.device, self.replicas, self.threads = model.device, model.replicas, model.threads
        self.inference_batch_size = model.inference_batch_size
        self.check_options, self.encode = model.check_options, model.encode
        self._model, self._languages, self._detector = model, languages, detector

    def detect_language(self, windows: Sequence[WindowAudio]) -> str:
        return self._votes(windows).most_common(1)[0][0]

    def transcribe(self, requests: Sequence[TranscriptionRequest]) -> list[EngineResult]:
        return [
            EngineResult([], warning_codes=["unsupported_language"], covered=request.window.speech_seconds)
            if self._is_unknown_language(request.window, result)
            else result
            for request, result in zip(requests, self._model.transcribe(requests), strict=True)
        ]

    def _is_unknown_language(self, window: WindowAudio, result: EngineResult) -> bool:
        is_sure = result.words and fmean(word.probability for word in result.words) >= _DOUBTFUL_PROBABILITY
        if is_sure or total_seconds(window.speech_seconds) < _SHORTEST_CHECKED_SECONDS:
            return False
        votes = self._votes([window])
        return sum(votes[language] for language in self._languages) < _MAX_KNOWN_SHARE * votes.total()

    def _votes(self, windows: Sequence[WindowAudio]) -> Counter[str]:
        # The detector gets copies, because a window keeps the encoding of only one model.
        return self._detector.language_votes([WindowAudio(w.audio, w.speech) for w in windows])
