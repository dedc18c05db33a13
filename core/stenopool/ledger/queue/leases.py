"""This module leases steps of every kind to workers, renews the leases, and takes the steps back."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from stenopool.ledger.database import AnyRow, Database, Transaction
from stenopool.ledger.jobs.locking import LockedJob, lock_claimed_jobs, lock_jobs
from stenopool.ledger.queue.claim import ISOLATE_AFTER_ATTEMPTS, Claim, JobSnapshot
from stenopool.ledger.queue.failures import LEASE_EXPIRED, ReleaseResult, StepFailure, crash, record_failure
from stenopool.ledger.queue.scheduling import Scheduler, inference_batch
from stenopool.ledger.schema import IS_LEASED, IS_WAITING, jobs, steps
from stenopool.pipeline.levels import stored_kinds, with_defaults_of
from stenopool.pipeline.step_kinds import STEP_KINDS, queue_name

_EXPIRED_AT_ONCE = 1000

_WITH_IDS = steps.c.id.in_(sa.bindparam("ids", expanding=True))
_LEASE = (
    steps.update()
    .where(_WITH_IDS)
    .values(state="leased", token=steps.c.token + 1, attempts=steps.c.attempts + 1)
    .returning(
        *steps.c["id", "token", "number", "attempts", "window", "tenant", "lost_leases", "model", "ready_at"],
        sa.func.coalesce(*steps.c["job_id", "batch_id", "webhook_id", "speaker_id", "watch_id"]).label(
            "owner"
        ),
    )
)
_SNAPSHOTS = sa.select(
    *jobs.c["id", "name", "state", "model", "routing", "source", "options", "language", "run", "checkpoint"],
    *jobs.c["stitched_windows", "stitcher", "level", "trace_context"],
).where(jobs.c.id.in_(sa.bindparam("ids", expanding=True)))
_STEP = steps.c["id", "job_id", "batch_id", "kind", "model", "number", "backoffs", "lost_leases"]
_LEASED = sa.select(*_STEP, steps.c.attempts, steps.c.worker).where(IS_LEASED)
# This query shows a step whose lease has expired with the worker and the attempt that it had before.
_LOST = sa.select(*_STEP, (steps.c.attempts + 1).label("attempts"), steps.c.lost_by.label("worker")).where(
    IS_WAITING
)
_MAY_CRASH = {stored for kind in STEP_KINDS.values() if kind.may_crash for stored in stored_kinds(kind.name)}


class Leases:
    def __init__(self, database: Database, lease_seconds: float, prepare_ahead: int) -> None:
        self._database = database
        self._lease = timedelta(seconds=lease_seconds)
        self._scheduler = Scheduler(prepare_ahead)

    def claim(
        self,
        kind: str,
        model: str | None,
        worker: str,
        limit: int = 1,
        replicas: int = 1,
        has_room: Callable[[str], bool] = lambda tenant: True,
    ) -> list[Claim]:
        """Lease up to `limit` of the next steps, leaving a fair share for the engine's other replicas.

        The attempt is counted now, because a crash cannot report itself. Of a kind that calls out, only
        the steps of tenants for which the worker `has_room` are taken.
        """
        with self._database.writing() as tx:
            # One extra step shows whether the limit would split a group of steps that share a turn.
            wanted = limit * replicas + 1 if limit > 1 else replicas
            in_order = self._scheduler.pick(tx, kind, model, worker, wanted, has_room)
            picked = inference_batch(in_order, limit, replicas)
            isolated = [row for row in picked if row.attempts + row.lost_leases >= ISOLATE_AFTER_ATTEMPTS]
            ids = [row.id for row in isolated[:1] or picked]
            if not ids:
                return []
            lease = {"ids": ids, "worker": worker, "lease_until": tx.now + self._lease}
            rows = tx.sql.execute(_LEASE, lease).all()
            snapshots = job_snapshots(tx.sql, {row.owner for row in rows})
            tx.gave_work(kind, model or "")  # More steps may wait, for an idle thread or worker.
        return [_claim(tx, kind, row, snapshots.get(row.owner)) for row in sorted(rows)]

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

    def void(self, claims: Sequence[Claim]) -> list[Claim]:
        """Return those of the claims that can no longer commit, as after a cancel."""
        held = sa.select(steps.c.id, steps.c.token).where(IS_LEASED, _WITH_IDS)
        with self._database.reading() as sql:
            tokens = dict(sql.execute(held, {"ids": [claim.step for claim in claims]}).all())
        return [claim for claim in claims if tokens.get(claim.step) != claim.token]

    def release(self, claims: Sequence[Claim], failure: StepFailure) -> ReleaseResult:
        """End these claims without a result. The failure says whether and when their steps run again."""
        with self._database.writing() as tx:
            locked, live = lock_claimed_jobs(tx, claims)
            rows = tx.sql.execute(_LEASED.where(_WITH_IDS), {"ids": [claim.step for claim in live]}).all()
            return record_failure(tx, locked, rows, failure)

    def expire(self) -> ReleaseResult:
        """Return the steps of silent workers to the queue. That costs no attempt, as machines do get lost."""
        self._database.end_stalled_writes()  # A silent worker may still hold its job's lock.
        with self._database.writing() as tx:
            expired = _LEASED.where(steps.c.lease_until < tx.now)
            return record_failure(tx, *_lock_with_jobs(tx, expired), LEASE_EXPIRED)

    def record_crash(self, worker: str, how: str) -> ReleaseResult:
        """Count an attempt for each step that a crashed worker held, unless another worker has it by now.

        If any of them runs native code, the rest are taken to be blameless, and their leases just expire.
        """
        with self._database.writing() as tx:
            held = _LEASED.where(steps.c.worker == worker), _LOST.where(steps.c.lost_by == worker)
            locked, rows = _lock_with_jobs(tx, *held)
            return record_failure(tx, locked, [r for r in rows if r.kind in _MAY_CRASH] or rows, crash(how))

    def expire_all(self) -> None:
        """Return every leased step at once. Only a ledger's sole worker may do this, as it starts."""
        with self._database.writing() as tx:
            record_failure(tx, *_lock_with_jobs(tx, _LEASED), crash("ended while it held the step"))
            tx.sql.execute(steps.update().where(IS_WAITING, steps.c.worker.is_not(None)).values(worker=None))


def _claim(tx: Transaction, kind: str, row: AnyRow, snapshot: JobSnapshot | None) -> Claim:
    of_step = row.id, row.token, kind, row.number, row.attempts, row.window
    return Claim(*of_step, row.owner, snapshot, tx.now, row.tenant, row.lost_leases, row.model, row.ready_at)


def job_snapshots(sql: sa.Connection, job_ids: set[str]) -> dict[str, JobSnapshot]:
    def snapshot(row: AnyRow) -> JobSnapshot:
        job = JobSnapshot(*row[:-3], row.stitcher.context, row.trace_context)  # type: ignore[call-arg]
        return replace(job, options=with_defaults_of(row.level, job.options))

    return {row.id: snapshot(row) for row in sql.execute(_SNAPSHOTS, {"ids": list(job_ids)})}


def _lock_with_jobs(
    tx: Transaction, *queries: sa.Select[*tuple[Any, ...]]
) -> tuple[dict[str, LockedJob], list[AnyRow]]:
    """Lock the steps that the queries find, and before them their jobs."""
    candidates = [row for query in queries for row in tx.sql.execute(query.limit(_EXPIRED_AT_ONCE))]
    if not candidates:
        return {}, []
    locked = lock_jobs(tx, (row.job_id for row in candidates if row.job_id))
    # The steps are read again under the lock, since a commit or a heartbeat may have come between.
    ids = {"ids": [row.id for row in candidates]}
    again = (query.where(_WITH_IDS).with_for_update() for query in queries)
    return locked, [row for query in again for row in tx.sql.execute(query, ids)]
