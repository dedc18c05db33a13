"""What users do to batches: create, cancel, retry and delete. What touches each job goes page by page."""

from dataclasses import dataclass, replace
from datetime import timedelta

import sqlalchemy as sa

from stenopool.errors import Conflict, printable
from stenopool.ids import not_found
from stenopool.job import ACTIVE
from stenopool.ledger.batches.counts import BatchCounts, BulkAction
from stenopool.ledger.batches.locking import (
    BATCH_FIELDS,
    NO_ROOM,
    LockedBatch,
    lock_batch,
    lock_step,
    pause,
    save_with_step,
)
from stenopool.ledger.database import Database, Transaction
from stenopool.ledger.jobs.lifecycle import find_by_idempotency_key, restart_jobs
from stenopool.ledger.jobs.locking import LockedJob, end, lock, save
from stenopool.ledger.queue.steps import arrival_turn, new_step
from stenopool.ledger.schema import batches, jobs, steps
from stenopool.ledger.tenants import Tenants
from stenopool.options import JobOptions
from stenopool.selection import Selection

BULK_ACTION_PAGE = 200
_MAX_NAME_CHARACTERS = 1100


@dataclass(frozen=True)
class BatchSubmission:
    id: str
    tenant: str
    name: str
    prefix: str | None
    model: str
    options: JobOptions
    selection: Selection
    idempotency_key: str | None = None
    fingerprint: str | None = None


class Batches:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, order: BatchSubmission) -> str:
        """The batch's id: that of an earlier batch, if this repeats its idempotency key."""
        new = {
            "name": printable(order.name[:_MAX_NAME_CHARACTERS]),
            "state": "queued",
            "tally": BatchCounts(),
        }
        new |= {"cursor": "", "listed": False, "stopped": False}
        try:
            with self._database.writing() as tx:
                tx.sql.execute(batches.insert(), vars(order) | new | {"created_at": tx.now})
                step = new_step("list", order.tenant, arrival_turn(tx.now), tx.now)
                tx.sql.execute(steps.insert(), step | {"batch_id": order.id})
        except sa.exc.IntegrityError:
            key = order.idempotency_key
            if earlier := key and find_by_idempotency_key(
                self._database, batches, order.tenant, key, order.fingerprint
            ):
                return earlier
            raise
        return order.id

    def cancel(self, batch_id: str) -> None:
        with self._database.writing() as tx:
            step, batch = _lock_whole(tx, batch_id)
            if batch.state in ACTIVE:
                batch.stopped, batch.sweep = True, BulkAction("cancel", ACTIVE)
                save_with_step(tx, batch, step)
            elif batch.state != "cancelled":
                raise Conflict("batch_finished", f"The batch has already {batch.state}.")

    def retry(self, batch_id: str) -> None:
        """Retry the failed jobs. A cancelled batch also goes on with its cancelled jobs and its listing."""
        with self._database.writing() as tx:
            step, batch = _lock_whole(tx, batch_id)
            resumes = batch.state == "cancelled" or (batch.stopped and batch.state in ACTIVE)
            if not (resumes or batch.failure or batch.tally.counts["failed"]):
                raise Conflict("batch_not_retryable", "None of the batch's jobs has failed.")
            if resumes or not batch.sweep or "cancelled" not in batch.sweep.states:
                batch.sweep = BulkAction("retry", ("failed", "cancelled") if resumes else ("failed",))
            batch.sweep, batch.stopped, batch.failure = replace(batch.sweep, after=""), False, None
            save_with_step(tx, batch, step)

    def delete(self, batch_id: str) -> None:
        with self._database.writing() as tx:
            step, batch = _lock_whole(tx, batch_id)
            if batch.state in ACTIVE:
                raise Conflict("batch_not_finished", "Cancel the batch, or let it end, before deleting it.")
            batch.stopped, batch.sweep = True, BulkAction("delete", ())
            save_with_step(tx, batch, step)

    def read(self, batch_id: str) -> LockedBatch | None:
        """As it is now, with no lock."""
        with self._database.reading() as sql:
            row = sql.execute(sa.select(*batches.c[*BATCH_FIELDS]).where(batches.c.id == batch_id)).first()
        return LockedBatch(*row) if row else None

    def sweep(self, batch_id: str) -> list[str]:
        """Do a page of the batch's sweep, which anyone may. Gives deleted jobs that had audio stored."""
        if not (seen := self.read(batch_id)) or not (sweep := seen.sweep):
            return []
        room = Tenants(self._database).room(seen.tenant) if sweep.action == "retry" else None
        size = BULK_ACTION_PAGE if room is None else min(room, BULK_ACTION_PAGE)
        page = sa.select(jobs.c.id).where(jobs.c.batch_id == batch_id, jobs.c.id > sweep.after)
        page = page.where(jobs.c.state.in_(sweep.states)) if sweep.states else page
        with self._database.writing() as tx:
            ids = tx.sql.scalars(page.order_by(jobs.c.id).limit(size)).all()
            locked, step = lock(tx, ids), lock_step(tx, batch_id)
            if step is None or lock_batch(tx, batch_id).sweep != sweep:
                return []  # Someone else was first.
            if not size:
                pause(tx, lock_batch(tx, batch_id), step, NO_ROOM)
                return []
            orphaned = _apply(tx, sweep, list(locked.values()))
            batch = lock_batch(tx, batch_id)
            batch.sweep = replace(sweep, after=ids[-1]) if len(ids) == size else None
            if sweep.action == "delete" and not batch.sweep:
                tx.sql.execute(batches.delete().where(batches.c.id == batch_id))
            else:
                save_with_step(tx, batch, step)
            return orphaned

    def delete_emptied(self, longer_ago_than: timedelta) -> None:
        """Remove an old batch whose jobs have all gone. One at a time, since it may have many entries."""
        with self._database.writing() as tx:
            old = sa.select(batches.c.id).where(
                batches.c.finished_at < tx.now - longer_ago_than,
                ~sa.exists().where(jobs.c.batch_id == batches.c.id),
            )
            if (batch_id := tx.sql.scalar(old.limit(1))) and lock_step(tx, batch_id):
                tx.sql.execute(
                    batches.delete().where(batches.c.id == batch_id, batches.c.state.not_in(ACTIVE))
                )


def _apply(tx: Transaction, sweep: BulkAction, page: list[LockedJob]) -> list[str]:
    if sweep.action == "delete":
        doomed = jobs.delete().where(jobs.c.id.in_([job.id for job in page]))
        gone = tx.sql.execute(doomed.returning(*jobs.c["id", "source", "playback_bytes"]))
        return [row.id for row in gone if row.playback_bytes or not row.source.url.startswith("s3://")]
    due = [job for job in page if job.state in sweep.states]
    if sweep.action == "cancel":
        end(tx, due, "cancelled")
    else:
        restart_jobs(tx, due)
    save(tx, due)
    return []


def _lock_whole(tx: Transaction, batch_id: str) -> tuple[int, LockedBatch]:
    step = lock_step(tx, batch_id)
    if step is None or (batch := lock_batch(tx, batch_id)).deleted:
        raise not_found("batch", batch_id)
    return step, batch
