"""What a step works with, and how it answers a failure: the whole policy of retrying."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import structlog

from stenopool.errors import StenopoolError, Unavailable
from stenopool.ledger import Ledger
from stenopool.ledger.queue.claim import Claim
from stenopool.ledger.queue.leases import StepFailure
from stenopool.network.http import Unreachable
from stenopool.pipeline.tickets import Tickets
from stenopool.settings import Settings
from stenopool.storage import Storage
from stenopool_worker.metrics import RETRIES, record_job_failures

_LEDGER_RETRY_SECONDS = 0.5

T = TypeVar("T")
log = structlog.get_logger()


@dataclass(frozen=True)
class StepContext:
    """One thread's work on one batch of claims."""

    settings: Settings
    ledger: Ledger
    storage: Storage
    tickets: Tickets
    alive: Callable[[], None]  # Says that the step is moving, so the worker is not hung.

    def retry_on_outage(self, call: Callable[[], T]) -> T:
        """Outlast an outage of the ledger, so that finished work is kept. Fencing makes repeats safe."""
        while True:
            self.alive()
            try:
                return call()
            except Unavailable:
                time.sleep(_LEDGER_RETRY_SECONDS)

    def fail(self, claims: Sequence[Claim], error: Exception) -> None:
        setback = failure_for(error)
        unexpected = not isinstance(error, StenopoolError | Unreachable)
        # A final error is the job's own, and its owner reads it there.
        (log.info if setback.final else log.warning)(
            "step_failed",
            jobs=sorted({claim.owner for claim in claims if claim.brief}),
            cause=setback.cause,
            message=setback.message,
            exc_info=unexpected and error,
        )
        self.release(claims, setback)

    def release(self, claims: Sequence[Claim], setback: StepFailure) -> None:
        released = self.retry_on_outage(lambda: self.ledger.leases.release(claims, setback))
        record_job_failures(released.failures)
        if not released.failures:
            RETRIES.labels(claims[0].kind).inc(released.steps)


def failure_for(error: Exception) -> StepFailure:
    if isinstance(error, Unavailable):  # An outage is not the job's fault, however long it lasts.
        return StepFailure(error.code, error.message, counted=False)
    if isinstance(error, StenopoolError):  # It would only happen again.
        return StepFailure(error.code, error.message, final=True)
    if isinstance(error, Unreachable):
        return StepFailure("source_unreachable", str(error), exhausted="source_unreachable")
    return StepFailure("internal_error", f"{type(error).__name__}: {error}")
