"""This module has Whisper check a window's language cheaply, and settle it with care where it is in doubt."""

from collections import Counter
from collections.abc import Mapping, Sequence, Set
from math import log

from stenopool.models.languages import siblings
from stenopool.options import Decoding
from stenopool_worker.audio.samples import Interval
from stenopool_worker.engines.interface import SHORTEST_STRETCH_SECONDS, TranscriptionRequest, WindowAudio
from stenopool_worker.engines.whisper.model import SLICE_SECONDS, Model, Search

_UNLIKELY, _MAJORITY, _CERTAIN_SHARE = 0.25, 0.5, 0.9
_CANDIDATES = 3
# An accent can sound like another language, but then Whisper is less sure of the text that it writes in it.
_TEXT_WEIGHT = 8
_EXPECTED_ODDS = 5


def votes(model: Model, windows: Sequence[WindowAudio]) -> Counter[str]:
    summed: Counter[str] = Counter()
    for window in windows:  # One at a time, since there may be more than an inference batch has room for.
        (shares,), speech = model.languages([window]), sum(end - start for start, end in window.speech)
        summed.update({language: round(share * speech) for language, share in shares.items()})
    return summed


def doubts(model: Model, requests: Sequence[TranscriptionRequest]) -> list[list[Interval]]:
    """Ask the decoder about each slice of each window's encoding, which is there already."""
    found = []
    for request, slices in zip(
        requests, model.languages_of_slices([r.window for r in requests]), strict=True
    ):
        times = ((number * SLICE_SECONDS, (number + 1) * SLICE_SECONDS) for number in range(len(slices)))
        found.append(
            [
                (float(start), float(end))
                for (start, end), shares in zip(times, slices, strict=True)
                if request.window.speech_between(start, end) >= SHORTEST_STRETCH_SECONDS
                and _is_in_doubt(shares, request.language)
            ]
        )
    return found


def _is_in_doubt(shares: Mapping[str, float], expected: str) -> bool:
    """Say whether the expected language is unlikely, or another one likely. Unclear speech is neither."""
    own = siblings(expected)
    rival = max((share for language, share in shares.items() if language not in own), default=0)
    return sum(shares.get(language, 0) for language in own) < _UNLIKELY or rival >= _MAJORITY


def language_of(model: Model, window: WindowAudio, expected: str | None, allowed: Set[str]) -> str:
    (heard,) = model.languages([window])
    total = sum(heard.get(language, 0) for language in sorted(allowed)) or 1
    shares = Counter({language: heard[language] / total for language in sorted(allowed & heard.keys())})
    if expected and sum(shares[language] for language in siblings(expected)) >= _MAJORITY:
        return expected
    ranked = [language for language, _ in shares.most_common(_CANDIDATES)] or [expected or "en"]
    candidates = sorted(
        {*ranked[: 1 if shares[ranked[0]] >= _CERTAIN_SHARE else None], *shares.keys() & {expected}}
    )
    if len(candidates) < 2:
        return ranked[0]
    prompts = [model.tokenizer.start(language, "transcribe", timestamps=False) for language in candidates]
    texts = model.generate([window] * len(prompts), prompts, Decoding(), Search(halved=True))

    def score(language: str) -> float:
        text = texts[candidates.index(language)]
        likelihood = -1 if text.capped else text.avg_logprob  # A loop is sure of itself.
        odds = shares[language] * (_EXPECTED_ODDS if language == expected else 1)
        return log(odds + 1e-6) + _TEXT_WEIGHT * likelihood

    return max(candidates, key=score)
