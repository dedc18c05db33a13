"""This module converts decoded frames to chunks of 16 kHz samples."""

import gc
from collections.abc import Iterator
from fractions import Fraction

import av
import av.filter
import numpy as np

from stenopool.pipeline.window import SAMPLE_RATE, samples
from stenopool_worker.audio.samples import Audio

_CHUNK_SECONDS = 4
_TIME_BASE = Fraction(1)  # The queue refuses frames whose time bases differ, as those of two sections may.


class _Converter:
    """PyAV's resampler, wrapped so that its buffers are freed as soon as it is dropped.

    Its filter graph and the filters refer to each other. That would keep 11 MB for each stereo recording at
    48 kHz until Python's next full garbage collection, which may be hundreds of recordings away.
    """

    def __init__(self, layout: av.AudioLayout | None = None) -> None:
        self.resampler = av.AudioResampler("flt", layout, SAMPLE_RATE, threads=1)  # More threads would idle.

    def __del__(self) -> None:
        graphs = [held for held in gc.get_referents(self.resampler) if isinstance(held, av.filter.Graph)]
        for filters in gc.get_referents(*graphs):  # PyAV has no call that closes a graph.
            if isinstance(filters, dict | list):
                filters.clear()


class Resampler:
    """Converts frames to 16 kHz in the first frame's channel layout, even if rate or format change."""

    def __init__(self) -> None:
        self._layout: av.AudioLayout | None = None
        self._kind: tuple[int, str, str] | None = None
        self._queue = av.AudioFifo()  # Resampling seconds at a time is much cheaper than frame by frame.
        self._converter = _Converter()

    def add(self, frame: av.AudioFrame, gap_seconds: float) -> Iterator[Audio]:
        kind = (frame.sample_rate, frame.format.name, frame.layout.name)
        if gap_seconds or kind != self._kind:
            yield from self.flush()
            self._kind, self._layout = kind, self._layout or frame.layout
            self._queue = av.AudioFifo()
            self._converter = _Converter(self._layout)
            for left in range(samples(gap_seconds), 0, -samples(_CHUNK_SECONDS)):
                yield np.zeros((self._layout.nb_channels, min(left, samples(_CHUNK_SECONDS))), np.float32)
        frame.pts, frame.time_base = None, _TIME_BASE
        self._queue.write(frame)
        if self._queue.samples >= _CHUNK_SECONDS * frame.sample_rate:
            yield from self._converted(self._queue.read())

    def flush(self) -> Iterator[Audio]:
        if self._queue.samples:
            yield from self._converted(self._queue.read())
        yield from self._converted(None)

    def _converted(self, frame: av.AudioFrame | None) -> Iterator[Audio]:
        for converted in self._converter.resampler.resample(frame):
            yield np.asarray(converted.to_ndarray().reshape(converted.samples, -1).T, np.float32)
