"""This module locks jobs for a change, ends them, and saves them with all that follows from their state.

Locks are taken in one order: jobs by id, steps, batches by id, tenants by name. A transaction therefore
saves its jobs once, at its end. Claims and heartbeats lock only steps and never wait, so nothing deadlocks.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from stenopool.errors import printable
from stenopool.ids import not_found
from stenopool.job import ACTIVE, Failure, JobState
from stenopool.ledger.attachments import delete_attachments
from stenopool.ledger.batches.counts import JobSummary, progress_weight
from stenopool.ledger.batches.locking import update_batch_counts
from stenopool.ledger.database import Transaction
from stenopool.ledger.outbox import add_webhook
from stenopool.ledger.queue.claim import Claim
from stenopool.ledger.queue.steps import add_steps, arrival_turn, is_kind, live_claims, new_step
from stenopool.ledger.schema import jobs, steps
from stenopool.ledger.usage import add_usage
from stenopool.models.routing import Routing
from stenopool.options import JobOptions
from stenopool.pipeline.attachments import has_attachments
from stenopool.pipeline.block import Checkpoint
from stenopool.pipeline.levels import parse_kind, with_defaults_of
from stenopool.pipeline.step_kinds import CLEAN, STEP_KINDS, StepKind, kinds_after_transcript
from stenopool.pipeline.window import SAMPLE_RATE
from stenopool.storage.exports import export_urls
from stenopool.text.stitch import Stitcher


@dataclass
class LockedJob:
    """A locked job is a copy of the job's row, which the transaction changes and then saves."""

    id: str
    tenant: str
    batch_id: str | None
    name: str
    export_path: str
    size: int | None
    model: str
    routing: Routing | None
    short: bool  # Short recordings and long ones take turns, so that a clip never waits for hours of audio.
    options: JobOptions
    level: int
    # `save_jobs` writes the fields from here on.
    state: JobState = "queued"
    error_code: str | None = None
    error_message: str | None = None
    language: str | None = None
    run: int = 0  # The number of retries so far.
    checkpoint: Checkpoint = field(default_factory=Checkpoint)
    prepared: bool = False
    expected_samples: int = 0
    pending_samples: int = 0
    undiarized_samples: int | None = None
    finalized_phrases: int | None = None
    stitched_windows: int = 0
    stitcher: Stitcher = field(default_factory=Stitcher)
    next_turn: int = 0
    progress: float = 0
    metered_seconds: float = 0
    pace: list[tuple[float, float]] = field(default_factory=list)  # Recent times and progress, for the ETA.
    awaited_until: datetime | None = None
    started_at: datetime | None = None
    finished_at: datetime | None = None

    def __post_init__(self) -> None:
        self.saved = self.summary

    @property
    def summary(self) -> JobSummary:
        failure = Failure(self.error_code, self.error_message or "") if self.error_code else None
        return JobSummary(
            self.state, failure, progress_weight(self.size), self.expected_samples / SAMPLE_RATE
        )

    @property
    def transcribed(self) -> bool:
        return self.prepared and self.stitched_windows >= self.checkpoint.windows

    @property
    def windows_done(self) -> bool:
        return self.transcribed and not self.undiarized_samples

    @property
    def active(self) -> bool:
        return self.state in ACTIVE

    def new_step(self, kind: StepKind, number: int, turn: int, now: datetime) -> dict[str, Any]:
        """Return the row of a waiting step of this job, with the fields that decide when it runs."""
        own = {"job_id": self.id, "number": number, "model": self.model, "short": self.short}
        step = new_step(kind, self.tenant, turn, now, self.level)
        return step | own | {"rank": -self.options.priority}


_FIELDS = [column.name for column in fields(LockedJob)]
_CHANGING = _FIELDS[_FIELDS.index("state") :]
# This locks FOR NO KEY UPDATE, because the foreign keys of new segments and steps share-lock the job.
_LOCK = (
    sa.select(*jobs.c[*_FIELDS])
    .where(jobs.c.id.in_(sa.bindparam("ids", expanding=True)))
    .order_by(jobs.c.id)
    .with_for_update(key_share=True)
)
_SAVE = jobs.update().where(jobs.c.id == sa.bindparam("job")).values(outage=sa.null())
_OUTLIVES_ITS_JOB = is_kind(*(kind for kind in STEP_KINDS.values() if kind.on_last_failure == "hold"))


def lock_jobs(tx: Transaction, job_ids: Iterable[str]) -> dict[str, LockedJob]:
    """Lock those of the jobs that exist, and return them by id."""
    locked = {row.id: LockedJob(*row) for row in tx.sql.execute(_LOCK, {"ids": list(set(job_ids))})}
    for job in locked.values():
        job.options = with_defaults_of(job.level, job.options)
    return locked


def lock_job_or_raise(tx: Transaction, job_id: str) -> LockedJob:
    if job := lock_jobs(tx, [job_id]).get(job_id):
        return job
    raise not_found("job", job_id)


def lock_claimed_jobs(tx: Transaction, claims: Sequence[Claim]) -> tuple[dict[str, LockedJob], list[Claim]]:
    """Lock the claims' jobs, and return them with those claims that still hold their lease."""
    return lock_jobs(tx, (claim.owner for claim in claims if claim.snapshot)), live_claims(tx, claims)


def save_jobs(tx: Transaction, changed: Iterable[LockedJob]) -> None:
    """Write the jobs. A change of state also updates the batch's counts, the tenant's use and the outbox."""
    rows, changes_by_batch = [], defaultdict(list)
    usage = defaultdict[str, float](float)
    for job in changed:
        if job.state != job.saved.state:
            before, job.saved = job.saved, job.summary
            if job.batch_id:
                changes_by_batch[job.batch_id].append((before, job.saved))
            if not job.active and (unmetered := _seconds_done(job) - job.metered_seconds) > 0:
                usage[job.tenant] += unmetered
                job.metered_seconds += unmetered
            if not job.active and (url := job.options.webhook_url):
                add_webhook(tx, job.tenant, url, job.state, job.id, _webhook_data(job))
        rows.append({"job": job.id} | {name: getattr(job, name) for name in _CHANGING})
    if rows:
        tx.sql.execute(_SAVE, rows)
    update_batch_counts(tx, changes_by_batch)
    add_usage(tx, usage)


def end_jobs(
    tx: Transaction, ending: Sequence[LockedJob], state: JobState, failure: Failure | None = None
) -> None:
    """Drop the jobs' open steps, which voids every claim on them, and queue their clean-up.

    The caller saves the jobs.
    """
    if not ending:
        return
    for job in ending:
        job.state, job.finished_at, job.pace, job.awaited_until = state, tx.now, [], None
        job.progress = 1 if state == "succeeded" else job.progress
        if failure:
            job.error_code, job.error_message = failure.code, printable(failure.message)
    if state == "succeeded":  # A job that did not succeed may yet be retried.
        delete_attachments(tx, "job_id", [job.id for job in ending if has_attachments(job.options)])
    else:
        theirs = steps.c.job_id.in_([job.id for job in ending])
        tx.sql.execute(steps.delete().where(theirs, steps.c.state != "done", ~_OUTLIVES_ITS_JOB))
    # A job that never started has no working audio.
    add_steps(tx, [job.new_step(CLEAN, job.run, 0, tx.now) for job in ending if job.started_at])


def continue_after_transcript(tx: Transaction, transcribed: Sequence[LockedJob]) -> None:
    """Queue the next step that each job runs after its transcript, or let it succeed if none is left.

    So a job that exports succeeds only once its files are there. The caller saves the jobs.
    """
    rows, complete = [], []
    for job in transcribed:
        if kind := _next_kind_after_transcript(tx, job):
            rows.append(job.new_step(kind, job.run, arrival_turn(tx.now), tx.now))
        else:
            complete.append(job)
    add_steps(tx, rows)
    end_jobs(tx, complete, "succeeded")


def queue_again(tx: Transaction, job: LockedJob, kind: StepKind) -> None:
    """Queue a step of a job that has succeeded, in place of any earlier one, whose claim is then void."""
    tx.sql.execute(steps.delete().where(steps.c.job_id == job.id, is_kind(kind)))
    add_steps(tx, [job.new_step(kind, job.run, arrival_turn(tx.now), tx.now)])


def _next_kind_after_transcript(tx: Transaction, job: LockedJob) -> StepKind | None:
    if not (wanted := kinds_after_transcript(job.options)):
        return None
    query = sa.select(steps.c.kind).where(steps.c.job_id == job.id, is_kind(*wanted), steps.c.state == "done")
    done = {parse_kind(stored)[0] for stored in tx.sql.scalars(query)}
    return next((kind for kind in wanted if kind.name not in done), None)


def _seconds_done(job: LockedJob) -> float:
    return job.saved.audio_seconds * (1 if job.transcribed else job.progress)


def _webhook_data(job: LockedJob) -> dict[str, object]:
    """Return some fields of the job under the API's names. No transcript leaves in a webhook."""
    plain = {name: getattr(job, name) for name in ("id", "tenant", "batch_id", "name", "state", "language")}
    return plain | {
        "duration": round(job.options.start + job.saved.audio_seconds, 3) if job.prepared else None,
        "metadata": job.options.metadata,
        "error": job.saved.failure,
        "exports": export_urls(job.options, job.export_path),
    }
