"""This module sums the time that a process spends in each stage of transcribing a window."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

Stage = Literal["fetch", "features", "encode", "decode", "align", "words", "commit"]

_seconds: defaultdict[Stage, float] = defaultdict(float)
_lock = threading.Lock()
_thread = threading.local()


@contextmanager
def timed(stage: Stage) -> Iterator[None]:
    """Count the block's time for the stage, less that of any stages inside it."""
    outer, started = getattr(_thread, "stage", None), time.perf_counter()
    _thread.stage = stage
    try:
        yield
    finally:
        _thread.stage, spent = outer, time.perf_counter() - started
        with _lock:
            _seconds[stage] += spent
            if outer:
                _seconds[outer] -= spent


def take_stage_seconds() -> dict[Stage, float]:
    """Return each stage's seconds since the last call, summed over all threads."""
    with _lock:
        taken = dict(_seconds)
        _seconds.clear()
    return taken
