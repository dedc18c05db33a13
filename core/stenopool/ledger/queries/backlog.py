"""This module measures how much work waits, for autoscalers, metrics and the dashboard."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from stenopool.ledger.database import Database
from stenopool.ledger.schema import IS_ACTIVE, IS_RUNNING, IS_WAITING, batches, jobs, steps
from stenopool.pipeline.features import parse_kind
from stenopool.pipeline.window import SAMPLE_RATE

# For a recording that is not yet opened. The cap keeps one large video from waking every GPU.
GUESSED_BYTES_A_SECOND = 16_000
GUESSED_SECONDS = 300
LONGEST_GUESS_SECONDS = 2 * 3600

_SECONDS = sa.case(
    (jobs.c.expected_samples > 0, jobs.c.expected_samples * (1 - jobs.c.progress) / SAMPLE_RATE),
    (jobs.c.size.is_(None), GUESSED_SECONDS),
    (jobs.c.size > LONGEST_GUESS_SECONDS * GUESSED_BYTES_A_SECOND, LONGEST_GUESS_SECONDS),
    else_=sa.cast(jobs.c.size, sa.Double) / GUESSED_BYTES_A_SECOND,
)
# A job counts for at least a second until its last window is done. Its export needs no model.
_LEFT = sa.case((jobs.c.prepared & (jobs.c.pending_samples == 0), 0), (_SECONDS < 1, 1), else_=_SECONDS)
_OF_JOBS = (
    sa.select(jobs.c.model, sa.func.sum(_LEFT), sa.func.count(), sa.func.count().filter(IS_RUNNING))
    .where(IS_ACTIVE)
    .group_by(jobs.c.model)
)
_UNDIARIZED = sa.select(
    sa.func.sum(
        sa.cast(jobs.c.undiarized_samples, sa.Double) / SAMPLE_RATE
        + sa.case((jobs.c.prepared, 0), else_=_SECONDS)
    )
).where(IS_ACTIVE)
_LISTING = (
    sa.select(batches.c.model, sa.func.count())
    .where(
        batches.c.finished_at.is_(None), ~batches.c.listed, ~batches.c.stopped, batches.c.failure.is_(None)
    )
    .group_by(batches.c.model)
)


@dataclass(frozen=True)
class ModelBacklog:
    model: str
    audio_seconds: float
    queued_jobs: int
    running_jobs: int


class Backlog:
    def __init__(self, database: Database) -> None:
        self._database = database

    def by_model(self, offered: Sequence[str], scope: str | None = None) -> list[ModelBacklog]:
        """Return the backlog of each model that is on offer or has jobs. Leased and unlisted work counts."""
        with self._database.reading() as sql:
            # Batches first, so that the last page of a listing cannot slip between the two.
            listing = dict(
                sql.execute(_LISTING.where(batches.c.tenant == scope) if scope else _LISTING).all()
            )
            rows = sql.execute(_OF_JOBS.where(jobs.c.tenant == scope) if scope else _OF_JOBS).all()
        found = dict.fromkeys([*offered, *listing], (0.0, 0, 0)) | {row[0]: row[1:] for row in rows}
        return [
            ModelBacklog(
                model, round(left + GUESSED_SECONDS * listing.get(model, 0), 1), active - running, running
            )
            for model, (left, active, running) in found.items()
        ]

    def diarize_seconds(self, scope: str | None = None) -> float:
        """Return about how much audio is yet to be diarized."""
        with self._database.reading() as sql:
            seconds = sql.scalar(_UNDIARIZED.where(jobs.c.tenant == scope) if scope else _UNDIARIZED)
        return round(float(seconds or 0), 1)

    def longest_waits(self) -> dict[str, float]:
        """Return, for each kind that has steps ready, the seconds since the first became so."""
        query = sa.select(steps.c.kind, sa.func.min(steps.c.ready_at), self._database.clock).where(IS_WAITING)
        waits: dict[str, float] = {}
        with self._database.reading() as sql:
            for stored, since, now in sql.execute(query.group_by(steps.c.kind)):
                kind, _ = parse_kind(stored)
                waits[kind] = max(waits.get(kind, 0), (now - since).total_seconds())
        return waits
