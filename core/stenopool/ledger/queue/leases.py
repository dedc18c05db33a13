"""This module leases steps of every kind to workers, renews the leases, and takes the steps back."""

from collections.abc import Sequence
from datetime import timedelta

import sqlalchemy as sa

from stenopool.ledger.database import AnyRow, Database, Transaction
from stenopool.ledger.jobs.locking import lock_claimed_jobs, lock_jobs
from stenopool.ledger.queue.claim import ISOLATE_AFTER_ATTEMPTS, Claim, JobSnapshot
from stenopool.ledger.queue.failures import LEASE_EXPIRED, ReleaseResult, StepFailure, record_failure
from stenopool.ledger.queue.scheduling import Scheduler, inference_batch
from stenopool.ledger.schema import IS_LEASED, IS_WAITING, jobs, steps
from stenopool.ledger.stored_options import columns
from stenopool.pipeline.step_kinds import queue_name

_EXPIRED_AT_ONCE = 1000

_WITH_IDS = steps.c.id.in_(sa.bindparam("ids", expanding=True))
_LEASE = (
    steps.update()
    .where(_WITH_IDS)
    .values(state="leased", token=steps.c.token + 1, attempts=steps.c.attempts + 1)
    .returning(
        *steps.c["id", "token", "number", "attempts", "window"],
        sa.func.coalesce(*steps.c["job_id", "batch_id", "webhook_id"]).label("owner"),
    )
)
_SNAPSHOTS = sa.select(
    *columns(jobs, "id", "name", "state", "model", "source", "options", "language", "run", "checkpoint"),
    *jobs.c["stitched_windows", "stitcher"],
).where(jobs.c.id.in_(sa.bindparam("ids", expanding=True)))
_LEASED = sa.select(
    *steps.c["id", "job_id", "kind", "model", "number", "attempts", "backoffs", "worker"]
).where(IS_LEASED)


class Leases:
    def __init__(self, database: Database, lease_seconds: float, prepare_ahead: int) -> None:
        self._database = database
        self._lease = timedelta(seconds=lease_seconds)
        self._scheduler = Scheduler(prepare_ahead)

    def claim(
        self, kind: str, model: str | None, worker: str, limit: int = 1, replicas: int = 1
    ) -> list[Claim]:
        """Lease up to `limit` of the next steps, leaving a fair share for the engine's other replicas.

        The attempt is counted now, because a crash cannot report itself.
        """
        with self._database.writing() as tx:
            # One more than can be taken shows whether the limit would split steps that belong together.
            wanted = limit * replicas + 1 if limit > 1 else replicas
            picked = inference_batch(self._scheduler.pick(tx, kind, model, worker, wanted), limit, replicas)
            isolated = [row for row in picked if row.attempts >= ISOLATE_AFTER_ATTEMPTS]
            ids = [row.id for row in isolated[:1] or picked]
            if not ids:
                return []
            lease = {"ids": ids, "worker": worker, "lease_until": tx.now + self._lease}
            rows = tx.sql.execute(_LEASE, lease).all()
            snapshots = _snapshots(tx, {row.owner for row in rows})
            tx.gave_work(kind, model or "")  # More steps may wait, for an idle thread or worker.
        claims = [
            Claim(
                r.id, r.token, kind, r.number, r.attempts, r.window, r.owner, snapshots.get(r.owner), tx.now
            )
            for r in rows
        ]
        return sorted(claims, key=lambda claim: claim.step)

    def has_work(self, kind: str, model: str | None) -> bool:
        """Say whether steps of this kind wait in a lane that may be served."""
        with self._database.reading() as sql:
            return bool(self._scheduler.open_lanes(sql, kind, model))

    def wake_if_work_waits(self, kind: str, model: str | None) -> None:
        """Send the queue a ticket again, since Redis may have lost it or a back-off may have ended."""
        if self.has_work(kind, model):
            self._database.wake([queue_name(kind, model or "")])

    def renew(self, claims: Sequence[Claim]) -> None:
        """Extend the leases. A step that is locked just now is being ended, and is passed over."""
        held = sa.tuple_(steps.c.id, steps.c.token).in_([(claim.step, claim.token) for claim in claims])
        unlocked = sa.select(steps.c.id).where(IS_LEASED, held).with_for_update(skip_locked=True)
        with self._database.writing() as tx:
            tx.sql.execute(
                steps.update().where(steps.c.id.in_(unlocked)).values(lease_until=tx.now + self._lease)
            )

    def release(self, claims: Sequence[Claim], failure: StepFailure) -> ReleaseResult:
        """End these claims without a result. The failure says whether and when their steps run again."""
        with self._database.writing() as tx:
            locked, live = lock_claimed_jobs(tx, claims)
            rows = tx.sql.execute(_LEASED.where(_WITH_IDS), {"ids": [claim.step for claim in live]}).all()
            return record_failure(tx, locked, rows, failure)

    def expire(self) -> ReleaseResult:
        """Return the steps of dead workers to the queue."""
        with self._database.writing() as tx:
            return _expire(tx, steps.c.lease_until < tx.now)

    def expire_all(self) -> None:
        """Return every leased step at once. Only a ledger's sole worker may do this, as it starts."""
        with self._database.writing() as tx:
            _expire(tx, sa.true())
            tx.sql.execute(steps.update().where(IS_WAITING, steps.c.worker.is_not(None)).values(worker=None))


def _snapshots(tx: Transaction, job_ids: set[str]) -> dict[str, JobSnapshot]:
    def snapshot(row: AnyRow) -> JobSnapshot:
        return JobSnapshot(*row[:-1], previous_tokens=row.stitcher.context)  # type: ignore[misc]

    return {row.id: snapshot(row) for row in tx.sql.execute(_SNAPSHOTS, {"ids": list(job_ids)})}


def _expire(tx: Transaction, condition: sa.ColumnElement[bool]) -> ReleaseResult:
    candidates = tx.sql.execute(_LEASED.where(condition).limit(_EXPIRED_AT_ONCE)).all()
    if not candidates:
        return ReleaseResult()
    locked = lock_jobs(tx, (row.job_id for row in candidates if row.job_id))
    # The steps are read again under the lock, since a commit or a heartbeat may have come between.
    still_expired = _LEASED.where(condition, _WITH_IDS).with_for_update()
    rows = tx.sql.execute(still_expired, {"ids": [row.id for row in candidates]}).all()
    return record_failure(tx, locked, rows, LEASE_EXPIRED)
