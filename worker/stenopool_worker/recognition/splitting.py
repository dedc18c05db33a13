"""This module splits a window to transcribe it again in parts, which repairs loops and skipped speech."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from stenopool.pipeline.results import TimedWord, WindowResult
from stenopool.pipeline.window import SAMPLE_RATE, samples
from stenopool_worker.audio.samples import Interval
from stenopool_worker.engines.interface import WindowAudio

_REPAIRED_BY_HALVING = ("repetition", "token_limit")
_SHORTEST_PART = samples(1.5)
_REACH = samples(1)
_FRAME = samples(0.1)
_FEWEST_WORDS_GAINED = 2  # One more word may be only a filler, or another spelling.


def part_edges(window: WindowAudio, result: WindowResult, surplus: Sequence[Interval]) -> list[int]:
    """Return the edges of the parts, in samples, or none if splitting cannot help."""
    length = len(window.audio)
    if looped := [w for w in result.warnings if w.code in _REPAIRED_BY_HALVING]:
        spans = [(samples(w.start), samples(w.end)) for w in looped]
        wanted = [_quietest_sample(window, (a + b) // 2, max((b - a) // 4, _REACH)) for a, b in spans]
    elif missed := [w for w in result.warnings if w.code == "speech_without_words"]:
        latest_start = length - _SHORTEST_PART - _REACH  # A short last part starts earlier.
        near = [edge for w in missed for edge in (min(samples(w.start), latest_start), samples(w.end))]
        wanted = [_quietest_sample(window, edge, _REACH) for edge in near]
    else:  # A repeated phrase follows a pause, which may lie a little before the surplus speech.
        pauses = (_longest_pause(window, samples(start) - _REACH, samples(end)) for start, end in surplus)
        wanted = [pause for pause in pauses if pause]
    edges = [0]
    for sample in sorted(wanted):
        if sample - edges[-1] >= _SHORTEST_PART and length - sample >= _SHORTEST_PART:
            edges.append(sample)
    return [*edges, length] if len(edges) > 1 else []


def with_neighbours(words: Sequence[TimedWord], stretch: Interval) -> Interval:
    """Widen a stretch by a word on each side, since its own word's time may be off by as much."""
    before = [word.start for word in words if word.end <= stretch[0]]
    after = [word.end for word in words if word.end > stretch[1]]
    return before[-1] if before else stretch[0], after[0] if after else stretch[1]


def speech_edges(window: WindowAudio) -> list[int]:
    """Return the edges of the window without most of its padding, or none if it has little to lose.

    Parakeet sometimes returns nothing for a short utterance, but succeeds when the padding is trimmed.
    """
    first, stop = max(window.speech[0][0] - _FRAME, 0), min(window.speech[-1][1] + _FRAME, len(window.audio))
    return [first, stop] if stop - first < len(window.audio) - _FRAME else []


def join_parts(parts: list[WindowResult], edges: list[int], *, one_phrase: bool) -> WindowResult:
    """Join the results of the parts, which start at these samples, into the result of their window."""
    shifted = [part.shifted(edge / SAMPLE_RATE) for part, edge in zip(parts, edges, strict=False)]
    phrases = [phrase for part in shifted for phrase in part.phrases]
    if one_phrase and phrases:
        least_sure = min(phrases, key=lambda phrase: phrase.avg_logprob or 0)
        phrases = [replace(least_sure, words=[word for phrase in phrases for word in phrase.words])]
    return WindowResult(phrases, [warning for part in shifted for warning in part.warnings])


def better(whole: WindowResult, in_parts: WindowResult) -> WindowResult:
    """Return the result with fewer doubtful seconds. On a tie, the parts win only with clearly more words."""
    if _doubtful_seconds(whole) != _doubtful_seconds(in_parts):
        return min(whole, in_parts, key=_doubtful_seconds)
    before, after = (sum(len(phrase.words) for phrase in result.phrases) for result in (whole, in_parts))
    has_gained = after >= before + _FEWEST_WORDS_GAINED or not before
    return in_parts if has_gained and not whole.warnings else whole


def _doubtful_seconds(result: WindowResult) -> float:
    # Unsure words count half, because they are better than no words or a loop.
    return sum((w.end - w.start) * (0.5 if w.code == "low_confidence" else 1) for w in result.warnings)


def _longest_pause(window: WindowAudio, first: int, stop: int) -> int | None:
    """Return the middle of the longest pause that touches these samples."""
    pauses = [
        (end, start) for (_, end), (start, _) in pairwise(window.speech) if end <= stop and first <= start
    ]
    return sum(max(pauses, key=lambda pause: (pause[1] - pause[0], pause))) // 2 if pauses else None


def _quietest_sample(window: WindowAudio, near: int, reach: int) -> int:
    """Return the middle of the longest pause within reach or, without one, of the quietest moment."""
    if pause := _longest_pause(window, near - reach, near + reach):
        return pause
    starts = range(max(near - reach, 0), min(near + reach, len(window.audio) - _FRAME), _FRAME // 4)
    quietest = min(starts, key=lambda start: float(np.std(window.audio[start : start + _FRAME])), default=0)
    return quietest + _FRAME // 2
