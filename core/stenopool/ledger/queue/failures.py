"""This module decides what follows when a claim ends without a result: another try, or the job's failure."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from stenopool.errors import printable
from stenopool.job import Failure
from stenopool.ledger.database import AnyRow, Transaction
from stenopool.ledger.jobs.locking import LockedJob, end_jobs, save_jobs
from stenopool.ledger.queue.claim import MAX_ATTEMPTS, MAX_LOST_LEASES
from stenopool.ledger.queue.steps import note_ready
from stenopool.ledger.schema import attempts, batches, jobs, steps
from stenopool.pipeline.levels import parse_kind
from stenopool.pipeline.step_kinds import STEP_KINDS, WINDOW_KINDS

MAX_BACK_OFF_SECONDS = 60
_OF_WINDOWS = {kind.name for kind in WINDOW_KINDS}

_UPDATE_STEP = steps.update().where(steps.c.id == sa.bindparam("step"))


@dataclass(frozen=True)
class StepFailure:
    """A step failure says why a claim gave no result, and how the step is to be retried."""

    cause: str
    message: str
    counted: bool = True  # The failure uses up one of the step's attempts.
    backs_off: bool = True
    final: bool = False  # The step gets no further attempt.
    exhausted: str = "attempts_exhausted"  # This is the job's error code if the attempts run out.
    waiting_for: str | None = None  # The job or the batch shows this cause until the step is done.


@dataclass(frozen=True)
class ReleaseResult:
    steps: int = 0
    failures: dict[str, str] = field(
        default_factory=dict
    )  # The error code of each job that failed, by its id.


HANDED_BACK = StepFailure("handed_back", "The worker gave the step back.", counted=False, backs_off=False)
LEASE_EXPIRED = StepFailure("lease_expired", "The worker died or froze.", counted=False, backs_off=False)


def crash(how: str) -> StepFailure:
    return StepFailure("worker_crashed", f"The worker's process {how}.", backs_off=False)


def record_failure(
    tx: Transaction, locked: dict[str, LockedJob], rows: Sequence[AnyRow], failure: StepFailure
) -> ReleaseResult:
    """Put the leased steps back in their queue, log the attempts, and act on each that was the last."""
    if not rows:
        return ReleaseResult()
    tx.sql.execute(_UPDATE_STEP, [_requeued(tx, row, failure) for row in rows])
    if of_jobs := [row for row in rows if row.job_id]:
        tx.sql.execute(attempts.insert(), [_attempt(tx, row, failure) for row in of_jobs])
    failed = []
    for row in rows:
        # A later release's kind is unknown here. Its step is retried, for that release's workers to judge.
        kind, error = STEP_KINDS.get(parse_kind(row.kind)[0]), _error_if_last(row, failure)
        outcome = kind.on_last_failure if kind and error else "retry"
        if outcome == "hold" or (outcome == "fail_job" and not locked[row.job_id].active):
            tx.sql.execute(_UPDATE_STEP, {"step": row.id, "state": "held"})
        elif outcome == "fail_job":
            end_jobs(tx, [locked[row.job_id]], "failed", error)
            failed.append(locked[row.job_id])
        elif outcome == "retry" and not failure.backs_off:
            note_ready(tx, row.kind, row.model)
    if failure.waiting_for:
        _note_outage(tx, rows, failure.waiting_for)
    save_jobs(tx, failed)
    return ReleaseResult(len(rows), {job.id: job.error_code or "" for job in failed})


def _note_outage(tx: Transaction, rows: Sequence[AnyRow], summary: str) -> None:
    for table, column, ids in [
        (jobs, "outage", {row.job_id for row in rows if row.job_id}),
        (batches, "paused_for", {row.batch_id for row in rows if row.batch_id}),
    ]:
        if ids:
            tx.sql.execute(
                table.update()
                .where(table.c.id.in_(ids), table.c.finished_at.is_(None))
                .values({column: summary})
            )


def _attempt(tx: Transaction, row: AnyRow, failure: StepFailure) -> dict[str, Any]:
    kind, _ = parse_kind(row.kind)
    return {
        "job_id": row.job_id,
        "kind": kind,
        "window": row.number if kind in _OF_WINDOWS else None,
        "worker": row.worker,
        "cause": failure.cause,
        "message": printable(failure.message),
        "counted": failure.counted,
        "ended_at": tx.now,
    }


def _requeued(tx: Transaction, row: AnyRow, failure: StepFailure) -> dict[str, Any]:
    delay = min(2**row.backoffs, MAX_BACK_OFF_SECONDS) if failure.backs_off else 0
    return {
        "step": row.id,
        "state": "waiting",
        "worker": None,
        "lease_until": None,
        "attempts": row.attempts if failure.counted else row.attempts - 1,
        "backoffs": row.backoffs + 1 if failure.backs_off else row.backoffs,
        "lost_leases": row.lost_leases + (failure is LEASE_EXPIRED),
        "lost_by": row.worker if failure is LEASE_EXPIRED else None,
        "ready_at": tx.now + timedelta(seconds=delay),
    }


def _error_if_last(row: AnyRow, failure: StepFailure) -> Failure | None:
    if failure.final:
        return Failure(failure.cause, failure.message)
    kind, _ = parse_kind(row.kind)
    step = f"Window {row.number}" if kind in _OF_WINDOWS else f"The {kind} step"
    if failure.counted and row.attempts >= MAX_ATTEMPTS:
        return Failure(failure.exhausted, f"{step} failed {row.attempts} times. Last: {failure.message}")
    if failure is LEASE_EXPIRED and row.lost_leases + 1 >= MAX_LOST_LEASES:
        return Failure(failure.exhausted, f"{step} lost its worker {MAX_LOST_LEASES} times.")
    return None
