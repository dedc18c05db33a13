"""This module runs an encoder's windows on whichever cores are free.

A recording has few inference batches at its start and at its end, and a core would then have nothing to do.
"""

from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import onnxruntime
from numpy.typing import NDArray

from stenopool_worker.engines.device import usable_cores
from stenopool_worker.engines.device_errors import call_on_device

# All inference batches share these threads, so memory holds the activations of only one window for each core.
_threads = ThreadPoolExecutor(usable_cores(), "encoder")


def run_each(
    session: onnxruntime.InferenceSession,
    windows: Iterable[Mapping[str, NDArray[Any]]],
    outputs: list[str] | None = None,
) -> list[list[NDArray[Any]]]:
    """Run the graph on each window's inputs alone, so that no window's numbers depend on its batch."""
    results = _threads.map(partial(call_on_device, session.run, outputs), windows)
    return [[output[0] for output in result] for result in results]
