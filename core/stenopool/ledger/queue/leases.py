"""The one lease mechanism, for every kind of step: claim, renew, and each way of ending without a result."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from stenopool.errors import printable
from stenopool.job import Failure, Kind
from stenopool.ledger.database import AnyRow, Database, Transaction
from stenopool.ledger.jobs.locking import ASIDE, LockedJob, end, fence, lock, save
from stenopool.ledger.queue.claim import MAX_ATTEMPTS, SUSPECT_AFTER_ATTEMPTS, Claim, JobSnapshot
from stenopool.ledger.queue.scheduling import Scheduler, batch_of
from stenopool.ledger.schema import IS_LEASED, IS_WAITING, attempts, jobs, steps

MAX_BACK_OFF_SECONDS = 60
_EXPIRED_AT_ONCE = 1000


@dataclass(frozen=True)
class StepFailure:
    """Why a claim gave no result, and what follows."""

    cause: str
    message: str
    counted: bool = True  # It uses up one of the step's attempts.
    backs_off: bool = True
    final: bool = False  # It fails the job at once.
    exhausted: str = "attempts_exhausted"  # The job's error, if this was the last attempt.


@dataclass(frozen=True)
class ReleaseResult:
    steps: int = 0
    failures: dict[str, str] = field(default_factory=dict)  # The code of each job that it ended.


HANDED_BACK = StepFailure("handed_back", "The worker gave the step back.", counted=False, backs_off=False)
LEASE_EXPIRED = StepFailure("lease_expired", "The worker died or froze.", backs_off=False)

_THESE = steps.c.id.in_(sa.bindparam("ids", expanding=True))
_TAKE = (
    steps.update()
    .where(_THESE)
    .values(state="leased", token=steps.c.token + 1, attempts=steps.c.attempts + 1)
    .returning(
        *steps.c["id", "token", "kind", "number", "attempts", "window"],
        sa.func.coalesce(*steps.c["job_id", "batch_id", "webhook_id"]).label("owner"),
    )
)
_BRIEFS = sa.select(
    *jobs.c["id", "name", "model", "source", "options", "language", "run", "checkpoint", "stitched", "stitch"]
).where(jobs.c.id.in_(sa.bindparam("ids", expanding=True)))
_LEASES = sa.select(*steps.c["id", "job_id", "kind", "number", "attempts", "setbacks", "worker"]).where(
    IS_LEASED
)


class Leases:
    def __init__(self, database: Database, lease_seconds: float, prepare_ahead: int) -> None:
        self._database = database
        self._lease = timedelta(seconds=lease_seconds)
        self._turns = Scheduler(prepare_ahead)

    def claim(
        self, kind: Kind, model: str | None, worker: str, limit: int = 1, shares: int = 1
    ) -> list[Claim]:
        """Lease the next steps. The attempt is counted now, because a crash cannot report itself."""
        with self._database.writing() as tx:
            # One more than can be taken shows whether the batch would end among a job's voters.
            in_line = self._turns.pick(tx, kind, model, worker, limit * shares + (limit > 1))
            picked = batch_of(in_line, limit, shares)
            suspects = [row for row in picked if row.attempts >= SUSPECT_AFTER_ATTEMPTS]
            ids = [row.id for row in suspects[:1] or picked]
            if not ids:
                return []
            rows = tx.sql.execute(
                _TAKE, {"ids": ids, "worker": worker, "lease_until": tx.now + self._lease}
            ).all()
            briefs = {
                row.id: JobSnapshot(*row[:-1], context=row.stitch.context)  # type: ignore[misc]
                for row in tx.sql.execute(_BRIEFS, {"ids": list({row.owner for row in rows})})
            }
        claims = [
            Claim(r.id, r.token, r.kind, r.number, r.attempts, r.window, r.owner, briefs.get(r.owner), tx.now)
            for r in rows
        ]
        return sorted(claims, key=lambda claim: claim.step)

    def waiting(self, kind: Kind, model: str | None) -> bool:
        """Whether a ticket is worth sending."""
        with self._database.reading() as sql:
            return bool(self._turns.open_lanes(sql, kind, model))

    def renew(self, claims: Sequence[Claim]) -> None:
        """A step that is locked just now is being committed, expired or cancelled, and needs no renewal."""
        held = sa.tuple_(steps.c.id, steps.c.token).in_([(claim.step, claim.token) for claim in claims])
        free = sa.select(steps.c.id).where(IS_LEASED, held).with_for_update(skip_locked=True)
        with self._database.writing() as tx:
            tx.sql.execute(
                steps.update().where(steps.c.id.in_(free)).values(lease_until=tx.now + self._lease)
            )

    def release(self, claims: Sequence[Claim], setback: StepFailure) -> ReleaseResult:
        with self._database.writing() as tx:
            locked, live = fence(tx, claims)
            rows = tx.sql.execute(_LEASES.where(_THESE), {"ids": [claim.step for claim in live]}).all()
            return _set_back(tx, locked, rows, setback)

    def expire(self) -> ReleaseResult:
        """Return the steps of dead workers to the queue."""
        with self._database.writing() as tx:
            return _take_back(tx, steps.c.lease_until < tx.now, LEASE_EXPIRED)

    def expire_all(self) -> None:
        """For the ledger's only worker, as it starts: what is leased was its last life's."""
        with self._database.writing() as tx:
            _take_back(tx, sa.true(), LEASE_EXPIRED)
            tx.sql.execute(steps.update().where(IS_WAITING, steps.c.worker.is_not(None)).values(worker=None))


def _take_back(tx: Transaction, which: sa.ColumnElement[bool], setback: StepFailure) -> ReleaseResult:
    candidates = tx.sql.execute(_LEASES.where(which).limit(_EXPIRED_AT_ONCE)).all()
    if not candidates:
        return ReleaseResult()
    locked = lock(tx, (row.job_id for row in candidates if row.job_id))
    # Asked again under the lock, since a commit or a heartbeat may have come between.
    still = _LEASES.where(which, _THESE).with_for_update()
    rows = tx.sql.execute(still, {"ids": [row.id for row in candidates]}).all()
    return _set_back(tx, locked, rows, setback)


def _set_back(
    tx: Transaction, locked: dict[str, LockedJob], rows: Sequence[AnyRow], setback: StepFailure
) -> ReleaseResult:
    """Only a job can fail here. The step of a batch or a webhook judges for itself when to give up."""
    if not rows:
        return ReleaseResult()
    requeue = steps.update().where(steps.c.id == sa.bindparam("step"))
    tx.sql.execute(requeue, [_requeued(tx, row, setback) for row in rows])
    if not (of_jobs := [row for row in rows if row.job_id]):
        return ReleaseResult(len(rows))
    tx.sql.execute(attempts.insert(), [_on_record(tx, row, setback) for row in of_jobs])
    failed = []
    for row in of_jobs:
        job, failure = locked[row.job_id], _failure(row, setback)
        if failure and row.kind in ASIDE:
            tx.sql.execute(steps.update().where(steps.c.id == row.id).values(state="held"))
        elif failure and job.active:
            end(tx, [job], "failed", failure)
            failed.append(job)
    save(tx, failed)
    return ReleaseResult(len(rows), {job.id: job.error_code or "" for job in failed})


def _on_record(tx: Transaction, row: AnyRow, setback: StepFailure) -> dict[str, Any]:
    return {
        "job_id": row.job_id,
        "kind": row.kind,
        "window": row.number if row.kind == "transcribe" else None,
        "worker": row.worker,
        "cause": setback.cause,
        "message": printable(setback.message),
        "counted": setback.counted,
        "ended_at": tx.now,
    }


def _requeued(tx: Transaction, row: AnyRow, setback: StepFailure) -> dict[str, Any]:
    delay = min(2**row.setbacks, MAX_BACK_OFF_SECONDS) if setback.backs_off else 0
    return {
        "step": row.id,
        "state": "waiting",
        "worker": None,
        "lease_until": None,
        "attempts": row.attempts - (not setback.counted),
        "setbacks": row.setbacks + setback.backs_off,
        "ready_at": tx.now + timedelta(seconds=delay),
    }


def _failure(row: AnyRow, setback: StepFailure) -> Failure | None:
    if setback.final:
        return Failure(setback.cause, setback.message)
    if setback.counted and row.attempts >= MAX_ATTEMPTS:
        step = f"Window {row.number}" if row.kind == "transcribe" else f"The {row.kind} step"
        return Failure(setback.exhausted, f"{step} failed {row.attempts} times. Last: {setback.message}")
    return None
