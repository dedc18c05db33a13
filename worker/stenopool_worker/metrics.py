"""This module defines a worker's metrics."""

import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import structlog
from prometheus_client import Counter, Histogram

from stenopool.job import KINDS

_SPEED_SECONDS = 60

log = structlog.get_logger()

_AUDIO = Counter("stenopool_audio_seconds", "Audio in the windows that this worker transcribed.", ["model"])
_BUSY = Counter("stenopool_engine_busy_seconds", "Time in the engine, shared among its replicas.", ["model"])
_FILL = Histogram(
    "stenopool_batch_fill",
    "The share of an engine's batch that was filled.",
    ["model"],
    buckets=(0.25, 0.5, 0.75, 1),
)
RETRIES = Counter("stenopool_retries", "Steps that this worker put back after an error.", ["kind"])
LOST_LEASES = Counter("stenopool_lost_leases", "Steps that this worker took back from silent ones.")
_FAILURES = Counter("stenopool_job_failures", "Jobs that failed here, by their error's code.", ["code"])

# Each series is created at 0, because Prometheus sees no increase in one that begins at 1.
for _kind in KINDS:
    RETRIES.labels(_kind)
_CODES = "attempts_exhausted internal_error object_missing export_failed source_forbidden unreadable_media"
for _code in _CODES.split():
    _FAILURES.labels(_code)


def record_job_failures(codes_by_job: Mapping[str, str]) -> None:
    for job_id, code in codes_by_job.items():
        log.info("job_failed", jobs=[job_id], cause=code)
        _FAILURES.labels(code).inc()


class EngineMetrics:
    """These metrics measure how busy an engine is, and how much audio it gets through."""

    def __init__(self, model: str, replicas: int) -> None:
        self._audio, self._busy, self._fill = _AUDIO.labels(model), _BUSY.labels(model), _FILL.labels(model)
        self._replicas, self._running, self._since = replicas, 0, time.monotonic()
        self._recent: deque[tuple[float, float, float]] = deque()  # Each batch's start, end and audio.
        self._lock = threading.Lock()
        self.audio_seconds = 0.0

    @contextmanager
    def measure_busy(self, fill: float) -> Iterator[None]:
        self._fill.observe(fill)
        self._add_running(1)
        try:
            yield
        finally:
            self._add_running(-1)

    def add_audio(self, audio_seconds: float, started: float) -> None:
        self._audio.inc(audio_seconds)
        with self._lock:
            self.audio_seconds += audio_seconds
            self._recent.append((started, time.monotonic(), audio_seconds))

    def speed(self) -> float:
        """Return the speed in times real time, over the inference batches that ended in the last minute.

        While the engine is busy the latest batch always counts, so a slow engine does not report 0.
        """
        self._add_running(0)
        with self._lock:
            while (
                len(self._recent) > bool(self._running) and self._recent[0][1] < self._since - _SPEED_SECONDS
            ):
                self._recent.popleft()
            if not self._recent:
                return 0
            starts, ends, audio = zip(*self._recent, strict=True)
        return round(float(sum(audio) / max(max(ends) - min(starts), 1e-3)), 1)

    def _add_running(self, step: int) -> None:
        """Count the running calls, and sum the busy time here, since a GPU's threads overlap."""
        with self._lock:
            now = time.monotonic()
            self._busy.inc((now - self._since) * min(self._running, self._replicas) / self._replicas)
            self._running, self._since = self._running + step, now
