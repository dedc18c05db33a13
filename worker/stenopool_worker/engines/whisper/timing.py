"""This module gives words their times, and keeps those times within the detected speech."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from statistics import fmean

import numpy as np

from stenopool.pipeline.results import TimedWord
from stenopool_worker.audio.samples import Interval, overlap
from stenopool_worker.engines.whisper.model import Alignment
from stenopool_worker.engines.words import TokenizedWord

# Shorter pauses can lie inside a word.
_PAUSE_SECONDS = 0.25
# A word lasts at most `_WORD_SECONDS`, plus `_TOKEN_SECONDS` for each of its tokens.
_WORD_SECONDS, _TOKEN_SECONDS = 0.7, 0.35


def aligned_times(
    words: Sequence[TokenizedWord], alignment: Alignment, speech: Sequence[Interval]
) -> list[TimedWord]:
    timed, first = [], 0
    stretches = _joined_speech(speech)
    for word in words:
        stop = first + (word.spoken or len(word.tokens))
        # The alignment leaves no gaps: it gives each pause to a word or to a mark.
        start, end = _longest_part_in_speech(alignment.starts[first], alignment.starts[stop], stretches)
        start = max(start, end - _WORD_SECONDS - _TOKEN_SECONDS * word.spoken)
        probability = round(fmean(alignment.probabilities[first:stop]), 4)
        timed.append(TimedWord(word.text, word.tokens, start, end, probability))
        first += len(word.tokens)
    return timed


def estimated_times(
    words: Sequence[TokenizedWord], probability: float, speech: Sequence[Interval]
) -> list[TimedWord]:
    """Estimate the times without an alignment, by giving each word a share of the speech by its length."""
    spoken = [0.0, *accumulate(end - start for start, end in speech)]
    letters = np.array([0, *accumulate(len(word.text) for word in words)])
    targets = letters / letters[-1] * spoken[-1]
    times = np.interp(targets, np.repeat(spoken, 2)[1:-1], np.ravel(speech)).tolist()
    stretches = _joined_speech(speech)
    return [
        TimedWord(word.text, word.tokens, *_longest_part_in_speech(start, end, stretches), probability)
        for word, (start, end) in zip(words, pairwise(times), strict=True)
    ]


def clamped(timed: Sequence[TimedWord], start: float, end: float) -> list[TimedWord]:
    return [replace(p, start=min(max(p.start, start), end), end=min(max(p.end, start), end)) for p in timed]


def _joined_speech(speech: Sequence[Interval]) -> list[Interval]:
    joined: list[Interval] = []
    for start, end in speech:
        joined.append((joined.pop()[0] if joined and start - joined[-1][1] < _PAUSE_SECONDS else start, end))
    return joined


def _longest_part_in_speech(start: float, end: float, stretches: Sequence[Interval]) -> Interval:
    """Return the longest part of the interval that has no pause in it."""
    return max(overlap(start, end, stretches), key=lambda part: part[1] - part[0], default=(start, end))
