"""This module runs a graph on a GPU in a few fixed shapes.

ONNX Runtime's memory grows with each new shape. With fixed shapes, of which the warm-up runs the largest,
that does not happen later.
"""

import threading
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from stenopool_worker.audio.samples import Audio
from stenopool_worker.engines.device_errors import call_on_device
from stenopool_worker.engines.spectrogram import HOP, Floats
from stenopool_worker.engines.staging import staged

# The shorter two fill one and two of Granite's blocks of attention. The last holds 30 s.
PADDED_LENGTHS = (1024 * HOP, 2048 * HOP, 3008 * HOP)
_MAX_ROWS = 32  # A step of Parakeet's decoding takes about as long for this many windows as for one.


class PaddedGraph:
    """The graph takes `samples`, `lengths` and `penalties`, and each output has a row for each window."""

    def __init__(self, session: onnxruntime.InferenceSession, tokens: int) -> None:
        self._session, self._tokens, self._running = session, tokens, threading.Lock()

    def __call__(
        self, outputs: list[str], windows: Sequence[Audio], penalties: Sequence[Floats], rows: int
    ) -> list[tuple[NDArray[Any], ...]]:
        """Return the outputs for each window. With no `penalties`, every token is allowed."""
        found: dict[int, tuple[NDArray[Any], ...]] = {}
        for numbers, shape in padded_shapes(list(map(len, windows)), rows):
            samples, lengths = (
                staged([windows[number] for number in numbers], *shape),
                np.zeros(shape[0], np.int64),
            )
            added = np.zeros((shape[0], self._tokens), np.float32)
            for row, number in enumerate(numbers):
                lengths[row], added[row] = len(windows[number]), penalties[number] if penalties else 0
            inputs = {"samples": samples, "lengths": lengths, "penalties": added}
            with self._running:  # One run keeps the GPU busy, and a second would only double the memory.
                results = call_on_device(self._session.run, outputs, inputs)
            found |= zip(numbers, zip(*results, strict=True), strict=False)
        return [found[number] for number in range(len(windows))]


def padded_shapes(lengths: Sequence[int], rows: int) -> Iterator[tuple[list[int], tuple[int, int]]]:
    """Divide windows into runs, longest first, and yield each run's windows with the shape to pad them to."""
    most = min(rows, _MAX_ROWS)
    order = sorted(range(len(lengths)), key=lambda number: -lengths[number])
    for numbers in (order[first : first + most] for first in range(0, len(order), most)):
        height = next(height for height in (1, most // 4, most) if height >= len(numbers))
        yield numbers, (height, next(length for length in PADDED_LENGTHS if length >= lengths[numbers[0]]))
