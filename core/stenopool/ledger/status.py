"""How far a job is, as told from its row."""

from typing import Any

import sqlalchemy as sa

from stenopool.job import ACTIVE, WAITING_ITS_TURN, Failure, Progress, Stage
from stenopool.ledger.database import AnyRow, Database
from stenopool.ledger.schema import jobs, workers
from stenopool.transcript import Notice


def fleet_columns(database: Database) -> list[sa.Label[Any]]:
    """Read with the job, so that a poll is one query."""
    alive = sa.exists().where(workers.c.alive_until >= database.clock)
    return [
        alive.where(workers.c.model == jobs.c.model).label("served"),
        alive.where(sa.type_coerce(workers.c.roles, sa.Text).contains("prepare")).label("preparable"),
    ]


def progress_of(row: AnyRow) -> Progress:
    return Progress(row.state, _stage(row), round(row.progress, 4), _eta(row), _waiting_for(row))


def failure_of(row: AnyRow) -> Failure | None:
    return Failure(row.error_code, row.error_message) if row.error_code else None


def warnings_of(row: AnyRow) -> list[Notice]:
    """They are stored as they came, and shown by time."""
    return sorted(row.warnings, key=lambda notice: (notice.start, notice.end, notice.code))


def _stage(row: AnyRow) -> Stage:
    if row.state == "running":
        return "transcribing" if row.checkpoint.windows else "preparing"
    return "queued" if row.state == "queued" else "finished"


def _eta(row: AnyRow) -> float | None:
    """The job's recent pace, carried forward. Time spent waiting for a first worker is no part of it."""
    if row.state != "running" or not row.pace or row.progress <= row.pace[0][1]:
        return 0 if row.state == "succeeded" else None
    since, then = row.pace[0]
    return round(float((row.now.timestamp() - since) * (1 - row.progress) / (row.progress - then)), 1)


def _waiting_for(row: AnyRow) -> str | None:
    if row.state not in ACTIVE:
        return None
    if not row.served:
        return f"No worker serves the model {row.model}."
    if not row.prepared and not row.preparable:
        return "No worker has the prepare role."
    return WAITING_ITS_TURN if row.state == "queued" else None
