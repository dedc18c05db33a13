"""This module defines what a step's handler works with, and how an error becomes a retry or a failure."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from traceback import extract_tb, format_tb
from typing import TypeVar

import structlog
from tenacity import Retrying, retry_if_exception_type, wait_fixed

from stenopool.errors import Outage, StenopoolError, Unavailable
from stenopool.ledger import Ledger
from stenopool.ledger.queue.claim import Claim
from stenopool.ledger.queue.failures import StepFailure
from stenopool.network.http import Unreachable
from stenopool.settings import Settings
from stenopool.storage import Storage
from stenopool_worker.engines.interface import Engine
from stenopool_worker.metrics import RETRIES, EngineMetrics, record_job_failures

# These come of a mistake in the code or its installation, so another attempt would only delay the news.
BUGS = (
    ArithmeticError,
    AssertionError,
    AttributeError,
    ImportError,
    LookupError,
    NameError,
    TypeError,
    ValueError,
)
_OUTAGE_RETRY_SECONDS = 0.5
_SOURCE_DOWN = "The server of its source has failed, and will be asked again."

T = TypeVar("T")
log = structlog.get_logger()


@dataclass(frozen=True)
class StepContext:
    """A handler gets its claims and the worker's resources in this one argument."""

    claims: list[Claim]  # Only a step that runs on an engine gets more than one claim.
    settings: Settings
    ledger: Ledger
    storage: Storage
    engine: Engine | None
    engine_metrics: EngineMetrics | None
    report_progress: Callable[[], None]  # A handler that does not call this for long is taken to hang.
    is_void: threading.Event  # For a step that calls out, this is set once its claim can no longer commit.
    feeds_a_card: bool = False  # The worker has an engine on a GPU, which outruns what one process decodes.

    @property
    def claim(self) -> Claim:
        (claim,) = self.claims
        return claim

    def retry_on_outage(self, call: Callable[[], T]) -> T:
        """Repeat a call to the ledger until it answers, so that finished work is kept.

        Fencing makes it safe to repeat a commit.
        """
        return Retrying(
            retry=retry_if_exception_type(Unavailable),
            wait=wait_fixed(_OUTAGE_RETRY_SECONDS),
            before=lambda _: self.report_progress(),
        )(call)

    @contextmanager
    def failing_alone(self, claim: Claim) -> Iterator[None]:
        """Fail only this claim if the block raises StenopoolError, and let the handler go on."""
        try:
            yield
        except StenopoolError as error:
            self.fail([claim], error)

    def fail(self, claims: Sequence[Claim], error: Exception) -> None:
        """Log the error and give the claims back. The kind of error decides whether they run again."""
        failure = failure_for(error)
        if isinstance(error, BUGS) and len({claim.owner for claim in claims}) > 1:
            failure = replace(failure, final=False, backs_off=False)  # Running alone shows whose it is.
        unexpected = not isinstance(error, StenopoolError | Unreachable)
        details: dict[str, object] = {"exc_info": unexpected and error}
        if unexpected and any(claim.snapshot and claim.job.options.redacts for claim in self.claims):
            # An error may quote the text that it was raised on, so only its type and its place are told.
            failure = replace(
                failure, message=f"{type(error).__name__} ({_place_of(error)}). Its text may be private."
            )
            details = {"exception": "".join(format_tb(error.__traceback__))}
        # A final error is the job's own, and its owner reads it there.
        (log.info if failure.final else log.warning)(
            "step_failed",
            jobs=sorted({claim.owner for claim in claims if claim.snapshot}),
            cause=failure.cause,
            message=failure.message,
            **details,
        )
        self.release(claims, failure)

    def release(self, claims: Sequence[Claim], failure: StepFailure) -> None:
        released = self.retry_on_outage(lambda: self.ledger.leases.release(claims, failure))
        record_job_failures(released.failures)
        if not released.failures:
            RETRIES.labels(claims[0].kind).inc(released.steps)


def failure_for(error: Exception) -> StepFailure:
    if isinstance(error, Unavailable):  # An outage is not the job's fault, however long it lasts.
        summary = error.summary if isinstance(error, Outage) else None
        return StepFailure(error.code, error.message, counted=False, waiting_for=summary)
    if isinstance(error, StenopoolError):  # It would only happen again.
        return StepFailure(error.code, error.message, final=True)
    if isinstance(error, Unreachable):
        return StepFailure(
            "source_unreachable", str(error), exhausted="source_unreachable", waiting_for=_SOURCE_DOWN
        )
    message = f"{type(error).__name__}: {error} ({_place_of(error)})"
    return StepFailure("internal_error", message, final=isinstance(error, BUGS))


def _place_of(error: Exception) -> str:
    return ", ".join(
        f"{Path(frame.filename).name}:{frame.lineno}" for frame in extract_tb(error.__traceback__, -2)
    )
