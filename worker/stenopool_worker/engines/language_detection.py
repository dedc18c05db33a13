"""This module pairs a model that names no language with a Whisper model, the detector, that does.

The model's own text is judged first, since that costs next to nothing. For speech that it does not know, it
writes nothing, or nonsense that it is unsure of, or text that looks like another language. Only then is the
detector asked, whose word counts along with the text.
"""

from collections import Counter
from collections.abc import Sequence, Set
from math import log
from statistics import fmean

from stenopool.models.languages import siblings
from stenopool.options import JobOptions
from stenopool.pipeline.results import TimedWord
from stenopool.pipeline.window import SAMPLE_RATE
from stenopool_worker.audio.samples import Interval
from stenopool_worker.engines.interface import (
    EngineResult,
    MultilingualEngine,
    PromptedEngine,
    SpeechModel,
    TranscriptionRequest,
    WindowAudio,
)
from stenopool_worker.engines.text_language import text_shares

# Text is in doubt below this mean probability of its words, or with fewer letters for each second of speech.
_DOUBTFUL_PROBABILITY, _FEWEST_LETTERS_A_SECOND = 0.72, 3
_DOUBTFUL_TEXT_SHARE = 0.1
_SURE_PROBABILITY = 0.8
_MAJORITY = 0.5
# The model can be sure of nonsense, so on this much speech an all but certain detector overrules it.
_OVERRULING_SHARE, _OVERRULING_SECONDS = 0.95, 4
_CANDIDATES = 3  # The text and the detector each propose this many languages.
_LEAST_SHARE = 0.01  # Neither the text nor the detector can rule a language out alone.
_EXPECTED_ODDS = 20


class WithLanguageDetector:
    def __init__(self, model: SpeechModel, languages: Set[str], detector: MultilingualEngine) -> None:
        self.device, self.replicas, self.threads = model.device, model.replicas, model.threads
        self._model, self.languages = model, languages
        self.check_options, self.encode, self.transcribe = model.check_options, model.encode, model.transcribe
        if isinstance(model, PromptedEngine):
            self.tokenizer_definition = model.tokenizer_definition
        self._detector = detector

    @property
    def inference_batch_size(self) -> int:
        return self._model.inference_batch_size

    @inference_batch_size.setter
    def inference_batch_size(self, size: int) -> None:
        self._model.inference_batch_size = size

    def detect_language(self, windows: Sequence[WindowAudio]) -> str:
        return self.language_votes(windows).most_common(1)[0][0]

    def language_votes(self, windows: Sequence[WindowAudio]) -> Counter[str]:
        # The detector gets copies, because a window keeps the encoding of only one model.
        return self._detector.language_votes([WindowAudio(w.audio, w.speech) for w in windows])

    def language_doubts(
        self, requests: Sequence[TranscriptionRequest], results: Sequence[EngineResult]
    ) -> list[list[Interval]]:
        return [
            self._doubts(request, result.words) for request, result in zip(requests, results, strict=True)
        ]

    def _doubts(self, request: TranscriptionRequest, words: Sequence[TimedWord]) -> list[Interval]:
        doubts = []
        for start, end in ((a / SAMPLE_RATE, b / SAMPLE_RATE) for a, b in request.window.stretches()):
            own = [word for word in words if start <= (word.start + word.end) / 2 < end]
            shares = text_shares("".join(word.text for word in own), self.languages, quickly=True)
            is_unsure = _confidence(own, request.window.speech_between(start, end)) < _DOUBTFUL_PROBABILITY
            if is_unsure or shares.get(request.language, 1) < _DOUBTFUL_TEXT_SHARE:
                doubts.append((start, end))
        return doubts

    def language_of(self, window: WindowAudio, expected: str | None, allowed: Set[str]) -> str:
        copy = WindowAudio(window.audio, window.speech)
        votes = self._detector.language_votes([copy])
        total = sum(votes[language] for language in allowed) or 1
        heard = Counter({language: votes[language] / total for language in sorted(allowed)})
        if expected and sum(heard[language] for language in siblings(expected)) >= _MAJORITY:
            return expected
        known = self.languages & allowed
        language = "" if len(self.languages) > 1 else min(self.languages)
        words = self.transcribe([TranscriptionRequest(window, JobOptions(), language)])[0].words
        ((likeliest, share),), seconds = heard.most_common(1), window.speech_between(0, window.seconds)
        is_sure = _confidence(words, seconds) >= _SURE_PROBABILITY
        overrules = share >= _OVERRULING_SHARE and seconds >= _OVERRULING_SECONDS
        if not known or (known.isdisjoint(siblings(likeliest)) and (overrules or not is_sure)):
            return self._detector.language_of(copy, expected, allowed)
        return _by_text_and_sound("".join(word.text for word in words), heard, expected, known)


def _confidence(words: Sequence[TimedWord], speech_seconds: float) -> float:
    """Return the words' mean probability, or 0 if they are far too few for so much speech."""
    is_sparse = sum(len(word.text) for word in words) <= _FEWEST_LETTERS_A_SECOND * speech_seconds
    return 0 if is_sparse else fmean(word.probability for word in words)


def _by_text_and_sound(text: str, heard: Counter[str], expected: str | None, known: Set[str]) -> str:
    roughly = text_shares(text, known, quickly=True)
    by_text = sorted(roughly, key=lambda language: (-roughly[language], language))[:_CANDIDATES]
    by_sound = [language for language, _ in heard.most_common() if language in known][:_CANDIDATES]
    candidates = {*by_text, *by_sound, *known & {expected or ""}}
    written = text_shares(text, candidates)

    def score(language: str) -> float:
        shares = written.get(language, _MAJORITY), heard[language]
        prior = log(_EXPECTED_ODDS) if language == expected else 0
        return prior + 2 * log(shares[0] + _LEAST_SHARE) + log(shares[1] + _LEAST_SHARE)

    return max(sorted(candidates), key=score)
