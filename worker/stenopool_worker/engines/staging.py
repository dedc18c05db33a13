"""This module pads windows into one array for a GPU, in memory that each thread keeps and uses again.

The system hands out fresh memory a page at a time, which would cost several times as much as the copy.
"""

import threading
from collections.abc import Sequence

import numpy as np

from stenopool_worker.audio.samples import Audio
from stenopool_worker.engines.spectrogram import Floats

_thread = threading.local()


def staged(windows: Sequence[Audio], rows: int, length: int) -> Floats:
    """Return the windows as rows that are padded with silence. The thread's next call overwrites them."""
    if len(getattr(_thread, "memory", ())) < rows * length:
        _thread.memory = np.empty(rows * length, np.float32)
    padded: Floats = _thread.memory[: rows * length].reshape(rows, length)
    for row, audio in zip(padded, windows, strict=False):
        row[: len(audio)], row[len(audio) :] = audio[:length], 0
    padded[len(windows) :] = 0
    return padded
