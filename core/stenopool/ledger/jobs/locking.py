"""A job locked for change.

Locks are taken in one order: jobs by id, steps, batches by id, tenants by name. So a transaction saves its
jobs once, at its end. Claims and heartbeats lock only steps and never wait. So nothing can deadlock.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from stenopool.errors import printable
from stenopool.job import ACTIVE, Failure, JobState, Kind
from stenopool.ledger import outbox
from stenopool.ledger.batches.counts import JobSummary, progress_weight
from stenopool.ledger.batches.locking import update_batch_counts
from stenopool.ledger.bulk import BulkInsert
from stenopool.ledger.database import Transaction
from stenopool.ledger.queue.claim import Claim
from stenopool.ledger.queue.steps import new_step
from stenopool.ledger.schema import jobs, steps
from stenopool.ledger.tenants import meter
from stenopool.options import JobOptions
from stenopool.pipeline.block import Checkpoint
from stenopool.pipeline.window import SAMPLE_RATE
from stenopool.storage.exports import export_urls
from stenopool.text.stitch import Stitcher

ASIDE = ("clean", "convert")  # These steps neither end with their job nor can fail it.

add_steps = BulkInsert(steps)


@dataclass
class LockedJob:
    id: str
    tenant: str
    batch_id: str | None
    name: str
    export_path: str
    size: int | None
    model: str
    short: bool
    options: JobOptions
    # `save` writes the fields from here on.
    state: JobState = "queued"
    error_code: str | None = None
    error_message: str | None = None
    language: str | None = None
    run: int = 0
    checkpoint: Checkpoint = field(default_factory=Checkpoint)
    prepared: bool = False
    expected_samples: int = 0
    unread_samples: int = 0
    stitched: int = 0
    stitch: Stitcher = field(default_factory=Stitcher)
    next_turn: int = 0
    progress: float = 0
    metered_seconds: float = 0
    pace: list[tuple[float, float]] = field(default_factory=list)
    awaited_until: datetime | None = None
    started_at: datetime | None = None
    finished_at: datetime | None = None

    def __post_init__(self) -> None:
        self.saved = self.standing

    @property
    def standing(self) -> JobSummary:
        failure = Failure(self.error_code, self.error_message or "") if self.error_code else None
        return JobSummary(
            self.state, failure, progress_weight(self.size), self.expected_samples / SAMPLE_RATE
        )

    @property
    def transcribed(self) -> bool:
        return self.prepared and self.stitched >= self.checkpoint.windows

    @property
    def active(self) -> bool:
        return self.state in ACTIVE

    def new_step(self, kind: Kind, number: int, turn: int, now: datetime) -> dict[str, Any]:
        own = {"job_id": self.id, "number": number, "model": self.model, "short": self.short}
        return new_step(kind, self.tenant, turn, now) | own | {"rank": -self.options.priority}


_FIELDS = [column.name for column in fields(LockedJob)]
_CHANGING = _FIELDS[_FIELDS.index("state") :]
# FOR NO KEY UPDATE, because the foreign keys of new segments and steps share-lock the job.
_LOCK = (
    sa.select(*jobs.c[*_FIELDS])
    .where(jobs.c.id.in_(sa.bindparam("ids", expanding=True)))
    .order_by(jobs.c.id)
    .with_for_update(key_share=True)
)
_SAVE = jobs.update().where(jobs.c.id == sa.bindparam("job"))
_FENCE = (
    sa.select(steps.c.id, steps.c.token, steps.c.state)
    .where(steps.c.id.in_(sa.bindparam("ids", expanding=True)))
    .with_for_update()
)


def lock(tx: Transaction, job_ids: Iterable[str]) -> dict[str, LockedJob]:
    return {row.id: LockedJob(*row) for row in tx.sql.execute(_LOCK, {"ids": list(set(job_ids))})}


def fence(tx: Transaction, claims: Sequence[Claim]) -> tuple[dict[str, LockedJob], list[Claim]]:
    """Lock the claims' jobs, and keep only the claims that still hold their lease."""
    locked = lock(tx, (claim.owner for claim in claims if claim.brief))
    current = set(map(tuple, tx.sql.execute(_FENCE, {"ids": [claim.step for claim in claims]})))
    return locked, [claim for claim in claims if (claim.step, claim.token, "leased") in current]


def save(tx: Transaction, changed: Iterable[LockedJob]) -> None:
    """With all that follows from a change of state: the batch's tally, the tenant's hours, the webhook."""
    rows, moves = [], defaultdict(list)
    used: defaultdict[str, float] = defaultdict(float)
    for job in changed:
        if job.state != job.saved.state:
            before, job.saved = job.saved, job.standing
            if job.batch_id:
                moves[job.batch_id].append((before, job.saved))
            if not job.active and (unmetered := _seconds_done(job) - job.metered_seconds) > 0:
                used[job.tenant] += unmetered
                job.metered_seconds += unmetered
            if not job.active and (url := job.options.webhook_url):
                outbox.post(tx, job.tenant, url, job.state, job.id, _summary(job))
        rows.append({"job": job.id} | {name: getattr(job, name) for name in _CHANGING})
    if rows:
        tx.sql.execute(_SAVE, rows)
    update_batch_counts(tx, moves)
    meter(tx, used)


def end(
    tx: Transaction, ending: Sequence[LockedJob], state: JobState, failure: Failure | None = None
) -> None:
    """Drop the jobs' open work, which voids every claim on it, and queue their clean-up. The caller saves."""
    if not ending:
        return
    for job in ending:
        job.state, job.finished_at, job.pace, job.awaited_until = state, tx.now, [], None
        job.progress = 1 if state == "succeeded" else job.progress
        if failure:
            job.error_code, job.error_message = failure.code, printable(failure.message)
    if state != "succeeded":
        theirs = steps.c.job_id.in_([job.id for job in ending])
        tx.sql.execute(steps.delete().where(theirs, steps.c.state != "done", steps.c.kind.not_in(ASIDE)))
    # A job that never started has no working audio.
    add_steps(tx.sql, [job.new_step("clean", job.run, 0, tx.now) for job in ending if job.started_at])


def _seconds_done(job: LockedJob) -> float:
    return job.saved.audio_seconds * (1 if job.transcribed else job.progress)


def _summary(job: LockedJob) -> dict[str, object]:
    """Some fields of the job, under the API's names. No transcript leaves in a webhook."""
    return {
        name: getattr(job, name) for name in ("id", "tenant", "batch_id", "name", "state", "language")
    } | {
        "duration": round(job.saved.audio_seconds, 3) if job.prepared else None,
        "metadata": job.options.metadata,
        "error": job.saved.failure,
        "exports": list(export_urls(job.options.output, job.export_path).values()),
    }
