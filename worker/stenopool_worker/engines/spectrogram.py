"""This module computes mel spectrograms quickly enough for a few cores to feed a card."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from stenopool_worker.engines.device import usable_cores
from stenopool_worker.stages import timed

T = TypeVar("T")
R = TypeVar("R")
Floats = NDArray[np.float32]

_FRAMES_AT_ONCE = 256  # So many stay in a core's cache.

_feature_threads = ThreadPoolExecutor(usable_cores(), "features")


def mel_power(frames: Floats, taper: Floats, filters: Floats) -> Floats:
    """Return each frame's power in each band. The filters are shaped (frequencies, bands)."""
    power, size = np.empty((len(frames), filters.shape[1]), np.float32), 2 * (len(filters) - 1)
    for part in (slice(first, first + _FRAMES_AT_ONCE) for first in range(0, len(frames), _FRAMES_AT_ONCE)):
        # NumPy stays in single precision only when it scales the result, which is then twice as fast.
        squares = np.square(np.fft.rfft(frames[part] * taper, size, norm="ortho").view(np.float32))
        np.matmul(squares[:, ::2] + squares[:, 1::2], filters, out=power[part])
    power *= size
    return power


def on_all_cores(compute: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Compute the features of several windows in parallel, which NumPy's release of the GIL allows."""
    with timed("features"):
        return list(_feature_threads.map(compute, items))
