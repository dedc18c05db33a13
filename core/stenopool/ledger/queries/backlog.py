"""This module measures how much work waits, for autoscalers, metrics and the dashboard.

Running jobs are few, and are summed here. Triggers keep the sums of the queued ones, by the same formulas.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from stenopool.ledger.database import Database
from stenopool.ledger.distinct import distinct_values
from stenopool.ledger.queries.handed_over import HANDED_OVER
from stenopool.ledger.queue.scheduling import FIRST_READY
from stenopool.ledger.schema import IS_QUEUED_TOTAL, IS_RUNNING, IS_WAITING, batches, job_totals, jobs, steps
from stenopool.pipeline.levels import parse_kind
from stenopool.pipeline.window import MAX_LENGTH, SAMPLE_RATE

# These guess the length of a recording that is not yet opened. The cap keeps a video from waking every GPU.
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
_GUESSED = sa.case((jobs.c.expected_samples > 0, 0), else_=_LEFT)
_UNDIARIZED = sa.cast(jobs.c.undiarized_samples, sa.Double) / SAMPLE_RATE + sa.case(
    (jobs.c.prepared, 0), else_=_SECONDS
)
# One statement reads the jobs and the handed-over windows, so that whatever moves meanwhile counts once.
_ACTIVE = sa.union_all(
    sa.select(
        *jobs.c["tenant", "model"],
        _LEFT.label("seconds"),
        sa.literal_column("0").label("queued"),
        sa.literal_column("1").label("running"),
        _GUESSED.label("guessed"),
        _UNDIARIZED.label("undiarized"),
    ).where(IS_RUNNING),
    sa.select(
        *job_totals.c["tenant", "model"],
        sa.cast(job_totals.c.left_ms, sa.Double) / 1000,
        job_totals.c.jobs,
        sa.literal_column("0"),
        sa.cast(job_totals.c.guessed_ms, sa.Double) / 1000,
        sa.cast(job_totals.c.undiarized_ms, sa.Double) / 1000,
    ).where(IS_QUEUED_TOTAL),
    sa.select(
        *HANDED_OVER.c["tenant", "model"],
        sa.literal_column(str(MAX_LENGTH / SAMPLE_RATE)),
        *(sa.literal_column("0").label(name) for name in ("queued", "running", "guessed", "undiarized")),
    ),
).subquery()
_OF_JOBS = (
    sa.select(_ACTIVE.c.model, *map(sa.func.sum, _ACTIVE.c["seconds", "queued", "running", "guessed"]))
    .group_by(_ACTIVE.c.model)
    .having(sa.func.sum(_ACTIVE.c.queued + _ACTIVE.c.running + _ACTIVE.c.seconds) > 0)
)
_TO_DIARIZE = sa.select(sa.func.sum(_ACTIVE.c.undiarized))
_KIND = distinct_values(steps.c.kind, IS_WAITING)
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
    guessed_seconds: float = 0  # This part of `audio_seconds` is a guess, for unopened recordings.


class Backlog:
    def __init__(self, database: Database) -> None:
        self._database = database

    def by_model(self, offered: Sequence[str], scope: str | None = None) -> list[ModelBacklog]:
        """Return the backlog of each model that is on offer or has jobs. Leased and unlisted work counts."""
        with self._database.reading() as sql:
            # Batches are read before jobs, so that a listing that ends in between is not missed.
            listing = dict(
                sql.execute(_LISTING.where(batches.c.tenant == scope) if scope else _LISTING).all()
            )
            rows = sql.execute(_OF_JOBS.where(_ACTIVE.c.tenant == scope) if scope else _OF_JOBS).all()
        found = dict.fromkeys([*offered, *listing], (0.0, 0, 0, 0.0)) | {row[0]: row[1:] for row in rows}
        backlog = []
        for model, (left, queued, running, guessed) in found.items():
            left, guessed = (round(s + GUESSED_SECONDS * listing.get(model, 0), 1) for s in (left, guessed))
            backlog.append(ModelBacklog(model, left, int(queued), int(running), guessed))
        return backlog

    def diarize_seconds(self, scope: str | None = None) -> float:
        """Return about how much audio is yet to be diarized."""
        with self._database.reading() as sql:
            seconds = sql.scalar(_TO_DIARIZE.where(_ACTIVE.c.tenant == scope) if scope else _TO_DIARIZE)
        return round(float(seconds or 0), 1)

    def longest_waits(self) -> dict[str, float]:
        """Return, for each kind that has steps ready, how many seconds the oldest has waited."""
        waits: dict[str, float] = {}
        with self._database.reading() as sql:
            kinds = sql.execute(sa.select(_KIND, self._database.clock).where(_KIND.is_not(None))).all()
            for stored, now in kinds:
                kind, _ = parse_kind(stored)
                for _, since in sql.execute(FIRST_READY, {"kind": stored}):
                    waits[kind] = max(waits.get(kind, 0), (now - since).total_seconds())
        return waits
