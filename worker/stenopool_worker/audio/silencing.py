"""This module silences intervals in a stream of 16-bit PCM."""

from collections.abc import Iterable, Iterator
from math import ceil, floor
from typing import NamedTuple

import numpy as np

from stenopool.pipeline.redactions import EVERY_CHANNEL
from stenopool.pipeline.window import BYTES_PER_SAMPLE, SAMPLE_RATE

_SILENT_CHUNK = 10 * SAMPLE_RATE


class Silence(NamedTuple):
    start: float
    end: float
    channel: int = EVERY_CHANNEL


def silenced(chunks: Iterable[bytes], channels: int, silences: Iterable[Silence]) -> Iterator[bytes]:
    """Yield the same audio with these intervals silenced. A chunk may end in the middle of a sample."""
    coming, offset, rest = sorted(silences, reverse=True), 0, b""
    begun: list[Silence] = []
    for chunk in chunks:
        pcm = rest + chunk
        whole = len(pcm) - len(pcm) % (channels * BYTES_PER_SAMPLE)
        frames, rest = np.frombuffer(pcm[:whole], "<i2").reshape(-1, channels).copy(), pcm[whole:]
        while coming and coming[-1].start * SAMPLE_RATE < offset + len(frames):
            begun.append(coming.pop())
        for start, end, channel in begun:
            first, stop = floor(start * SAMPLE_RATE) - offset, ceil(end * SAMPLE_RATE) - offset
            frames[max(first, 0) : max(stop, 0), slice(None) if channel == EVERY_CHANNEL else channel] = 0
        offset += len(frames)
        begun = [silence for silence in begun if silence.end * SAMPLE_RATE > offset]
        yield frames.tobytes()


def silent_pcm(length: int, channels: int) -> Iterator[bytes]:
    """Yield `length` samples of silence, a few seconds at a time."""
    for left in range(length, 0, -_SILENT_CHUNK):
        yield bytes(min(left, _SILENT_CHUNK) * channels * BYTES_PER_SAMPLE)
