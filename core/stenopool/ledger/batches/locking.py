"""This module locks a batch for a change, and saves it with the state that follows from its counts."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import datetime, timedelta

import sqlalchemy as sa

from stenopool.batch import Batch, BatchStage
from stenopool.job import ACTIVE, Failure, JobState
from stenopool.ledger.attachments import delete_attachments
from stenopool.ledger.batches.counts import BatchCounts, BulkAction, JobSummary
from stenopool.ledger.database import Transaction
from stenopool.ledger.outbox import add_webhook
from stenopool.ledger.queue.steps import requeue
from stenopool.ledger.schema import batches, steps
from stenopool.models.routing import Routing
from stenopool.options import JobOptions
from stenopool.pipeline.attachments import has_attachments
from stenopool.selection import Selection

QUOTA_REACHED = "Its tenant has as many jobs queued as it may."
_PAUSE = timedelta(seconds=2)
_ALMOST_DONE = 0.99
# A batch has no ETA until it has run for this long, or has done this share of the work that is left.
_SETTLING_SECONDS, _SETTLING_SHARE = 60, 0.05


@dataclass
class LockedBatch:
    id: str
    tenant: str
    name: str
    prefix: str | None  # A batch without a prefix has its sources in a stored manifest.
    model: str  # With `auto`, the batch's jobs start on this model.
    routing: Routing | None
    options: JobOptions
    level: int
    selection: Selection
    created_at: datetime
    # `save_batch` writes the fields from here on.
    state: JobState
    counts: BatchCounts
    cursor: str = ""  # The listing resumes here.
    listed: bool = False
    failure: Failure | None = None  # This error ended the listing.
    stopped: bool = False
    bulk_action: BulkAction | None = None
    paused_for: str | None = None
    pace: tuple[float, int] | None = None  # The Unix time and the ended weight when the work last started.
    started_at: datetime | None = None
    finished_at: datetime | None = None

    @property
    def listing(self) -> bool:
        return not (self.listed or self.stopped or self.failure)

    @property
    def deleted(self) -> bool:
        return self.bulk_action is not None and self.bulk_action.action == "delete"

    def view(
        self,
        now: datetime,
        running_weight: float = 0,
        waiting_for: str | None = None,
        deleted: Collection[JobState] = (),
    ) -> Batch:
        """Return the batch as users see it. `deleted` lists the states whose jobs are all gone."""
        counts, done = self.counts, self.counts.ended_weight + running_weight
        return Batch(
            id=self.id,
            tenant=self.tenant,
            name=self.name,
            prefix=self.prefix,
            state=self.state,
            stage=self._stage(),
            total=counts.jobs,
            counts=counts.counts,
            skipped=counts.skipped,
            failures=sorted(counts.causes.values(), key=lambda cause: (-cause.count, cause.code)),
            audio_hours=round(counts.audio_seconds / 3600, 4),
            progress=round(self._progress(done), 4),
            eta_seconds=self._eta(now, done),
            waiting_for=waiting_for,
            model=self.options.model or self.model,
            options=self.options.shown(),
            selection=self.selection,
            metadata=self.options.metadata,
            error=self.error() if self.state == "failed" else None,
            created_at=self.created_at,
            started_at=self.started_at,
            finished_at=self.finished_at,
            can_retry=self._can_retry(deleted),
        )

    def error(self) -> Failure | None:
        if failed := self.counts.counts["failed"]:
            return self.failure or Failure("jobs_failed", f"{failed:,} of {self.counts.jobs:,} jobs failed.")
        if self.listed and not self.counts.jobs and not self.counts.skipped["unchanged"]:
            return Failure("no_recordings", f"There are no recordings in {self.name}.")
        return self.failure

    def _progress(self, done: float) -> float:
        counts = self.counts
        share = done / counts.weight if counts.weight else float(self.listed)
        if counts.counts["cancelled"] and (self.stopped or self.state not in ACTIVE):
            # A cancelled job has ended, but it is not done.
            share = (counts.counts["succeeded"] + counts.counts["failed"]) / counts.jobs
        return share if self.listed and self.state not in ACTIVE else min(share, _ALMOST_DONE)

    def _can_retry(self, deleted: Collection[JobState]) -> bool:
        left = {state for state, count in self.counts.counts.items() if count and state not in deleted}
        resumes = self.state == "cancelled" and ("cancelled" in left or not self.listed)
        return bool(resumes or self.failure or "failed" in left)

    def _stage(self) -> BatchStage:
        if self.state not in ACTIVE:
            return "finished"
        if self.bulk_action:
            return "cancelling" if self.bulk_action.action == "cancel" else "retrying"
        return "listing" if self.listing else "transcribing"

    def _eta(self, now: datetime, done: float) -> float | None:
        if self.state != "running" or not self.listed or not self.pace or done <= self.pace[1]:
            return 0 if self.state == "succeeded" else None
        spent, gained, left = now.timestamp() - self.pace[0], done - self.pace[1], self.counts.weight - done
        if spent < _SETTLING_SECONDS and gained < _SETTLING_SHARE * left:
            return None
        return round(spent * max(left, 0) / gained, 1)


BATCH_FIELDS = [column.name for column in fields(LockedBatch)]
_CHANGING = BATCH_FIELDS[BATCH_FIELDS.index("state") :]
_LOCK = (
    sa.select(*batches.c[*BATCH_FIELDS])
    .where(batches.c.id == sa.bindparam("batch"))
    .with_for_update(key_share=True)
)
_SAVE = batches.update().where(batches.c.id == sa.bindparam("batch"))
_ITS_STEP = sa.select(steps.c.id).where(steps.c.batch_id == sa.bindparam("batch")).with_for_update()


def lock_batch(tx: Transaction, batch_id: str) -> LockedBatch:
    return LockedBatch(*tx.sql.execute(_LOCK, {"batch": batch_id}).one())


def lock_step(tx: Transaction, batch_id: str) -> int | None:
    """Lock the batch's only step. The lock order puts it before the batch's own row."""
    step: int | None = tx.sql.scalar(_ITS_STEP, {"batch": batch_id})
    return step


def save_with_step(tx: Transaction, batch: LockedBatch, step: int) -> None:
    requeue(tx, step, state="waiting" if batch.listing or batch.bulk_action else "held")
    batch.paused_for = None
    save_batch(tx, batch)


def pause(tx: Transaction, batch: LockedBatch, step: int, cause: str) -> None:
    requeue(tx, step, _PAUSE)
    batch.paused_for = cause
    save_batch(tx, batch)


def update_batch_counts(
    tx: Transaction, moves: Mapping[str, Sequence[tuple[JobSummary, JobSummary]]]
) -> None:
    """Update each batch's counts, given its jobs' summaries before and after their change."""
    for batch_id in sorted(moves):
        batch = lock_batch(tx, batch_id)
        for before, after in moves[batch_id]:
            batch.counts.count(before, -1)
            batch.counts.count(after)
            if after.state == "running":
                batch.started_at = batch.started_at or tx.now
                batch.pace = batch.pace or (tx.now.timestamp(), batch.counts.ended_weight)
        save_batch(tx, batch)


def save_batch(tx: Transaction, batch: LockedBatch) -> None:
    """Write the batch, which ends with its last job and becomes active again when a job is retried."""
    if not batch.deleted and (batch.counts.active or batch.listing or batch.bulk_action):
        batch.state, batch.finished_at = "running" if batch.started_at else "queued", None
    elif batch.state in ACTIVE:
        batch.state, batch.finished_at, batch.pace = _outcome(batch), tx.now, None
        if batch.state == "succeeded":  # Otherwise it may yet be retried.
            forget_secrets(tx, batch)
        if url := batch.options.webhook_url:
            add_webhook(tx, batch.tenant, url, batch.state, batch.id, batch.view(tx.now))
    tx.sql.execute(_SAVE, {"batch": batch.id} | {name: getattr(batch, name) for name in _CHANGING})


def forget_secrets(tx: Transaction, batch: LockedBatch) -> None:
    """Drop the batch's terms and voice samples and, if it redacts, its prompt and its vocabulary."""
    if has_attachments(batch.options):
        delete_attachments(tx, "batch_id", [batch.id])
    if (hidden := batch.options.without_steering_text()) != batch.options:
        tx.sql.execute(batches.update().where(batches.c.id == batch.id).values(options=hidden))


def _outcome(batch: LockedBatch) -> JobState:
    if batch.stopped and (batch.counts.counts["cancelled"] or not batch.listed):
        return "cancelled"
    return "failed" if batch.error() else "cancelled" if batch.counts.counts["cancelled"] else "succeeded"
