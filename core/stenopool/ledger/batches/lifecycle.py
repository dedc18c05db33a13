"""This module creates, cancels, retries and deletes batches. Their jobs follow a page at a time."""

from dataclasses import dataclass, replace
from datetime import timedelta

import sqlalchemy as sa

from stenopool.errors import Conflict, printable
from stenopool.ids import not_found
from stenopool.job import ACTIVE
from stenopool.ledger.attachments import add_attachments
from stenopool.ledger.batches.counts import BatchCounts, BulkAction
from stenopool.ledger.batches.locking import (
    BATCH_FIELDS,
    QUOTA_REACHED,
    LockedBatch,
    forget_secrets,
    lock_batch,
    lock_step,
    pause,
    save_with_step,
)
from stenopool.ledger.database import Database, Transaction
from stenopool.ledger.jobs.lifecycle import find_by_idempotency_key, restart_jobs
from stenopool.ledger.jobs.locking import LockedJob, end_jobs, lock_jobs, save_jobs
from stenopool.ledger.queue.steps import add_steps, arrival_turn, new_step
from stenopool.ledger.schema import IS_DELETED, batches, entries, jobs
from stenopool.ledger.tenants import Tenants
from stenopool.models.routing import Routing
from stenopool.options import JobOptions
from stenopool.pipeline.attachments import split_attachments
from stenopool.pipeline.levels import CURRENT_LEVEL
from stenopool.pipeline.step_kinds import LIST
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
    routing: Routing | None = None
    watch_id: str | None = None


class Batches:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, submission: BatchSubmission) -> str:
        """Create the batch and return its id, or that of an earlier batch with the same idempotency key."""
        try:
            with self._database.writing() as tx:
                insert_batch(tx, submission)
        except sa.exc.IntegrityError:
            key = submission.idempotency_key
            if earlier := key and find_by_idempotency_key(
                self._database, batches, submission.tenant, key, submission.fingerprint
            ):
                return earlier
            raise
        return submission.id

    def cancel(self, batch_id: str) -> None:
        with self._database.writing() as tx:
            step, batch = _lock_batch_and_step(tx, batch_id)
            if batch.state in ACTIVE:
                batch.stopped, batch.bulk_action = True, BulkAction("cancel", ACTIVE)
                save_with_step(tx, batch, step)
            elif batch.state != "cancelled":
                raise Conflict("batch_finished", f"The batch has already {batch.state}.")

    def retry(self, batch_id: str) -> None:
        """Retry the failed jobs. A cancelled batch also goes on with its cancelled jobs and its listing."""
        with self._database.writing() as tx:
            step, batch = _lock_batch_and_step(tx, batch_id)
            resumes = batch.state == "cancelled" or (batch.stopped and batch.state in ACTIVE)
            if not (resumes or batch.failure or batch.counts.counts["failed"]):
                raise Conflict("batch_not_retryable", "None of the batch's jobs has failed.")
            if resumes or not batch.bulk_action or "cancelled" not in batch.bulk_action.states:
                batch.bulk_action = BulkAction("retry", ("failed", "cancelled") if resumes else ("failed",))
            batch.bulk_action, batch.stopped, batch.failure = (
                replace(batch.bulk_action, after=""),
                False,
                None,
            )
            save_with_step(tx, batch, step)

    def delete(self, batch_id: str) -> None:
        with self._database.writing() as tx:
            step, batch = _lock_batch_and_step(tx, batch_id)
            if batch.state in ACTIVE:
                raise Conflict("batch_not_finished", "Cancel the batch, or let it end, before deleting it.")
            batch.stopped, batch.bulk_action = True, BulkAction("delete", ())
            save_with_step(tx, batch, step)

    def read(self, batch_id: str) -> LockedBatch | None:
        """Return the batch as it is now, without locking it."""
        with self._database.reading() as sql:
            row = sql.execute(sa.select(*batches.c[*BATCH_FIELDS]).where(batches.c.id == batch_id)).first()
        return LockedBatch(*row) if row else None

    def run_bulk_action(self, batch_id: str) -> list[str]:
        """Do one page of the batch's bulk action, and return the deleted jobs that had audio stored."""
        if not (seen := self.read(batch_id)) or not (bulk_action := seen.bulk_action):
            return []
        remaining_quota = (
            Tenants(self._database).remaining_quota(seen.tenant) if bulk_action.action == "retry" else None
        )
        size = BULK_ACTION_PAGE if remaining_quota is None else min(remaining_quota, BULK_ACTION_PAGE)
        page = sa.select(jobs.c.id).where(jobs.c.batch_id == batch_id, jobs.c.id > bulk_action.after)
        page = page.where(jobs.c.state.in_(bulk_action.states)) if bulk_action.states else page
        with self._database.writing() as tx:
            ids = tx.sql.scalars(page.order_by(jobs.c.id).limit(size)).all()
            locked, step = lock_jobs(tx, ids), lock_step(tx, batch_id)
            if step is None or lock_batch(tx, batch_id).bulk_action != bulk_action:
                return []  # Another worker has done this page, or the user has asked for another action.
            if not size:
                pause(tx, lock_batch(tx, batch_id), step, QUOTA_REACHED)
                return []
            orphaned = _apply(tx, bulk_action, list(locked.values()))
            batch = lock_batch(tx, batch_id)
            batch.bulk_action = replace(bulk_action, after=ids[-1]) if len(ids) == size else None
            if bulk_action.action == "delete" and tx.sql.scalar(
                sa.select(jobs.c.id).filter_by(batch_id=batch_id).limit(1)
            ):
                batch.bulk_action = replace(bulk_action, after="")  # It may have been handed a job meanwhile.
            if bulk_action.action == "delete" and not batch.bulk_action:
                tx.sql.execute(batches.delete().where(batches.c.id == batch_id))
            else:
                save_with_step(tx, batch, step)
        if bulk_action.action == "delete" and not batch.bulk_action:
            self._database.drop_deleted_data()
        return orphaned

    def forget_secrets(self, longer_ago_than: timedelta) -> None:
        """Drop what failed and cancelled batches that redact have kept for a retry."""
        with self._database.writing() as tx:
            given_up = batches.c.state.in_(("failed", "cancelled")) & (
                batches.c.finished_at < tx.now - longer_ago_than
            )
            for row in tx.sql.execute(
                sa.select(*batches.c["id", "options"]).where(given_up).order_by("id")
            ).all():
                if row.options.redacts and (batch := lock_batch(tx, row.id)).state in ("failed", "cancelled"):
                    forget_secrets(tx, batch)

    def delete_emptied(self, longer_ago_than: timedelta) -> None:
        """Remove one old batch whose jobs are all gone. One is enough, since it may have many entries."""
        with self._database.writing() as tx:
            old = sa.select(batches.c.id).where(
                batches.c.finished_at < tx.now - longer_ago_than,
                ~sa.exists().where(jobs.c.batch_id == batches.c.id),
            )
            if (batch_id := tx.sql.scalar(old.limit(1))) and lock_step(tx, batch_id):
                tx.sql.execute(
                    batches.delete().where(batches.c.id == batch_id, batches.c.state.not_in(ACTIVE))
                )


def insert_batch(tx: Transaction, submission: BatchSubmission) -> None:
    options, attached = split_attachments(submission.options)
    new = {
        "name": printable(submission.name[:_MAX_NAME_CHARACTERS]),
        "options": options,
        "level": CURRENT_LEVEL,
    }
    new |= {"state": "queued", "counts": BatchCounts(), "cursor": "", "listed": False, "stopped": False}
    tx.sql.execute(batches.insert(), vars(submission) | new | {"created_at": tx.now})
    add_attachments(tx, "batch_id", submission.id, attached)
    step = new_step(LIST, submission.tenant, arrival_turn(tx.now), tx.now, CURRENT_LEVEL)
    add_steps(tx, [step | {"batch_id": submission.id}])


def _apply(tx: Transaction, bulk_action: BulkAction, page: list[LockedJob]) -> list[str]:
    if bulk_action.action == "delete":
        kept = _hand_to_later_batches(tx, page)
        to_delete = jobs.delete().where(jobs.c.id.in_([job.id for job in page if job.id not in kept]))
        gone = tx.sql.execute(
            to_delete.returning(*jobs.c["id", "source", "playback_bytes", "redacted_audio"])
        )
        return [
            row.id
            for row in gone
            if row.playback_bytes or row.redacted_audio or not row.source.url.startswith("s3://")
        ]
    due = [job for job in page if job.state in bulk_action.states]
    if bulk_action.action == "cancel":
        end_jobs(tx, due, "cancelled")
    else:
        restart_jobs(tx, due)
    save_jobs(tx, due)
    return []


def _hand_to_later_batches(tx: Transaction, page: list[LockedJob]) -> set[str]:
    """Give each job that another batch has skipped as unchanged to that batch, whose table shows it."""
    is_unchanged = entries.c.skipped == sa.literal_column("'unchanged'")
    shown = (
        sa.select(entries.c.job_id, sa.func.max(entries.c.batch_id))
        .join(batches)
        .where(is_unchanged, ~IS_DELETED)
    )
    heirs = dict(
        tx.sql.execute(shown.where(entries.c.job_id.in_([job.id for job in page])).group_by("job_id")).all()
    )
    for job_id, batch_id in heirs.items():
        tx.sql.execute(jobs.update().filter_by(id=job_id).values(batch_id=batch_id))
    return set(heirs)


def _lock_batch_and_step(tx: Transaction, batch_id: str) -> tuple[int, LockedBatch]:
    step = lock_step(tx, batch_id)
    if step is None or (batch := lock_batch(tx, batch_id)).deleted:
        raise not_found("batch", batch_id)
    return step, batch
