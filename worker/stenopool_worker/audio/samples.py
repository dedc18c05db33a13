"""This module defines how audio is held in memory, and how it is stored as 16-bit PCM."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Audio = NDArray[np.float32]
Interval = tuple[float, float]  # A start and an end, in seconds.

_FULL_SCALE = 32_767


def to_pcm(audio: Audio) -> bytes:
    return np.rint(np.clip(audio, -1, 1) * _FULL_SCALE).astype("<i2").tobytes()


def from_pcm(pcm: bytes) -> Audio:
    return np.asarray(np.frombuffer(pcm, "<i2") / np.float32(_FULL_SCALE), np.float32)


def total_seconds(intervals: Sequence[Interval]) -> float:
    return sum(end - start for start, end in intervals)


def overlap(start: float, end: float, intervals: Sequence[Interval]) -> list[Interval]:
    """Return the parts of the intervals that lie between `start` and `end`."""
    return [
        (max(start, first), min(end, stop))
        for first, stop in intervals
        if first < end and start < stop and first < stop and start < end
    ]
