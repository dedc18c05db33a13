"""An excerpt is a window's disputed stretches, which cost the slowest engine far less than the whole."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np

from stenopool.pipeline.results import TimedWord
from stenopool.pipeline.window import SAMPLE_RATE
from stenopool_worker.audio.samples import Interval, overlap
from stenopool_worker.engines.interface import WindowAudio


class Excerpt:
    def __init__(self, window: WindowAudio, disputes: Sequence[Interval]) -> None:
        """Join the stretches between pauses that the disputes touch."""
        spans = [(a, b) for a, b in window.stretches() if overlap(a / SAMPLE_RATE, b / SAMPLE_RATE, disputes)]
        parts = [window.part(*span) for span in spans]
        starts = list(accumulate((len(part.audio) for part in parts[:-1]), initial=0))
        speech = [(at + a, at + b) for at, part in zip(starts, parts, strict=False) for a, b in part.speech]
        self.window = WindowAudio(np.concatenate([window.audio[:0], *(part.audio for part in parts)]), speech)
        self._starts = [start / SAMPLE_RATE for start in starts]
        self._spans = [(first / SAMPLE_RATE, stop / SAMPLE_RATE) for first, stop in spans]

    def in_place(self, heard: Sequence[TimedWord], others: Sequence[TimedWord]) -> list[TimedWord]:
        """Put the words that were heard in the excerpt back in the window, with `others` around them."""
        words = [word for word in others if not any(a <= _middle(word) < b for a, b in self._spans)]
        for word in heard:
            number = bisect_right(self._starts, _middle(word)) - 1
            (first, last), at = self._spans[number], self._starts[number]
            start, end = (min(max(time - at + first, first), last) for time in (word.start, word.end))
            words.append(replace(word, start=round(start, 3), end=round(end, 3)))
        return sorted(words, key=_middle)


def _middle(word: TimedWord) -> float:
    return (word.start + word.end) / 2
