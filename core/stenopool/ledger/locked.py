"""A job locked for change.

Whoever changes a job's steps locks the job first, and several jobs in the order of their ids. Claims and
heartbeats lock only steps and never wait for a lock. So nothing can deadlock.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from stenopool.block import Checkpoint
from stenopool.errors import printable
from stenopool.job import ACTIVE, Failure, JobState, Role
from stenopool.ledger.claim import Claim
from stenopool.ledger.database import Transaction
from stenopool.ledger.schema import jobs, steps
from stenopool.options import JobOptions
from stenopool.stitch import Stitch


@dataclass
class LockedJob:
    id: str
    tenant: str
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
    stitch: Stitch = field(default_factory=Stitch)
    next_turn: int = 0
    progress: float = 0
    pace: list[tuple[float, float]] = field(default_factory=list)
    awaited_until: datetime | None = None
    finished_at: datetime | None = None

    @property
    def active(self) -> bool:
        return self.state in ACTIVE

    def new_step(self, role: Role, number: int, turn: int, now: datetime) -> dict[str, Any]:
        return {
            "job_id": self.id,
            "role": role,
            "number": number,
            "state": "waiting",
            "model": self.model,
            "short": self.short,
            "rank": -self.options.priority,
            "tenant": self.tenant,
            "turn": turn,
            "ready_at": now,
            "token": 0,
            "attempts": 0,
            "setbacks": 0,
        }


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
    locked = lock(tx, (claim.job.id for claim in claims))
    current = set(map(tuple, tx.sql.execute(_FENCE, {"ids": [claim.step for claim in claims]})))
    return locked, [claim for claim in claims if (claim.step, claim.token, "leased") in current]


def save(tx: Transaction, changed: Iterable[LockedJob]) -> None:
    if rows := [{"job": job.id} | {name: getattr(job, name) for name in _CHANGING} for job in changed]:
        tx.sql.execute(_SAVE, rows)


def end(
    tx: Transaction, ending: Sequence[LockedJob], state: JobState, failure: Failure | None = None
) -> None:
    """Drop the jobs' open work, which voids every claim on it, and queue their delivery. The caller saves."""
    if not ending:
        return
    for job in ending:
        job.state, job.finished_at, job.pace, job.awaited_until = state, tx.now, [], None
        job.progress = 1 if state == "succeeded" else job.progress
        if failure:
            job.error_code, job.error_message = failure.code, printable(failure.message)
    if state != "succeeded":
        theirs = steps.c.job_id.in_([job.id for job in ending])
        tx.sql.execute(steps.delete().where(theirs, steps.c.state != "done", steps.c.role != "deliver"))
    tx.sql.execute(steps.insert(), [job.new_step("deliver", job.run, 0, tx.now) for job in ending])
