"""This module splits a window to transcribe it again in parts, which repairs loops and skipped speech."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from stenopool.pipeline.results import WindowResult
from stenopool.pipeline.window import SAMPLE_RATE, samples
from stenopool_worker.engines.interface import WindowAudio

_REPAIRED_BY_HALVING = ("repetition", "token_limit")
_SHORTEST_PART = samples(1.5)
_REACH = samples(1)
_FRAME = samples(0.1)


def part_edges(window: WindowAudio, result: WindowResult) -> list[int]:
    """Return the edges of the parts, in samples, or none if splitting cannot help."""
    length = len(window.audio)
    if any(warning.code in _REPAIRED_BY_HALVING for warning in result.warnings):
        wanted = [_quietest_sample(window, length // 2, reach=length // 4)]
    else:
        missed = [w for w in result.warnings if w.code == "speech_without_words"]
        latest_start = length - _SHORTEST_PART - _REACH  # A short rest takes some of the words before it.
        near = [edge for w in missed for edge in (min(samples(w.start), latest_start), samples(w.end))]
        wanted = [_quietest_sample(window, edge, _REACH) for edge in near]
    edges = [0]
    for sample in sorted(wanted):
        if sample - edges[-1] >= _SHORTEST_PART and length - sample >= _SHORTEST_PART:
            edges.append(sample)
    return [*edges, length] if len(edges) > 1 else []


def join_parts(parts: list[WindowResult], edges: list[int], *, one_phrase: bool) -> WindowResult:
    """Join the results of the parts, which start at these samples, into the result of their window."""
    shifted = [part.shifted(edge / SAMPLE_RATE) for part, edge in zip(parts, edges, strict=False)]
    phrases = [phrase for part in shifted for phrase in part.phrases]
    if one_phrase and phrases:
        least_sure = min(phrases, key=lambda phrase: phrase.avg_logprob or 0)
        phrases = [replace(least_sure, words=[word for phrase in phrases for word in phrase.words])]
    return WindowResult(phrases, [warning for part in shifted for warning in part.warnings])


def doubtful_seconds(result: WindowResult) -> float:
    """Measure how much of a result is in doubt. Unsure words count half, as they beat none or a loop."""
    return sum((w.end - w.start) * (0.5 if w.code == "low_confidence" else 1) for w in result.warnings)


def _quietest_sample(window: WindowAudio, near: int, reach: int) -> int:
    """Return the middle of the longest pause within reach or, without one, of the quietest moment."""
    pauses = [
        (start - end, (end + start) // 2)
        for (_, end), (start, _) in pairwise(window.speech)
        if end - reach <= near <= start + reach
    ]
    if pauses:
        return max(pauses)[1]
    starts = range(max(near - reach, 0), min(near + reach, len(window.audio) - _FRAME), _FRAME // 4)
    return (
        min(starts, key=lambda start: float(np.std(window.audio[start : start + _FRAME])), default=0)
        + _FRAME // 2
    )
