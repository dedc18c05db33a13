"""How far a job is, as told from its row."""

from typing import Any

import sqlalchemy as sa

from stenopool.job import ACTIVE, WAITING_ITS_TURN, Failure, Progress, Stage
from stenopool.ledger.database import AnyRow, Database
from stenopool.ledger.schema import jobs, workers
from stenopool.pipeline.window import SAMPLE_RATE
from stenopool.storage.exports import export_urls
from stenopool.transcript import Notice


def fleet_columns(database: Database, model: sa.Column[str] = jobs.c.model) -> list[sa.Label[Any]]:
    """Read with the job, so that a poll is one query."""
    alive = sa.exists().where(workers.c.alive_until >= database.clock)
    roles = sa.type_coerce(workers.c.roles, sa.Text)
    return [
        alive.where(workers.c.model == model).label("served"),
        alive.where(roles.contains("prepare")).label("preparable"),
        alive.where(roles.contains("deliver")).label("deliverable"),
    ]


def missing_worker(row: AnyRow, *, transcribe: bool, prepare: bool, deliver: bool) -> str | None:
    """The first of the needed workers that the fleet lacks."""
    if transcribe and not row.served:
        return f"No worker serves the model {row.model}."
    if prepare and not row.preparable:
        return "No worker has the prepare role."
    return "No worker has the deliver role." if deliver and not row.deliverable else None


def is_transcribed(row: AnyRow) -> bool:
    """Its transcript is whole, even if its export is not."""
    return bool(row.prepared and row.stitched >= row.checkpoint.windows)


def duration_of(row: AnyRow) -> float | None:
    return round(row.expected_samples / SAMPLE_RATE, 3) if row.prepared or row.expected_samples else None


def exports_of(row: AnyRow) -> list[str]:
    return list(export_urls(row.options.output, row.export_path).values())


def progress_of(row: AnyRow) -> Progress:
    return Progress(row.state, _stage(row), round(row.progress, 4), _eta(row), _waiting_for(row))


def failure_of(row: AnyRow) -> Failure | None:
    return Failure(row.error_code, row.error_message) if row.error_code else None


def warnings_of(row: AnyRow) -> list[Notice]:
    """They are stored as they came, and shown by time."""
    return sorted(row.warnings, key=lambda notice: (notice.start, notice.end, notice.code))


def _stage(row: AnyRow) -> Stage:
    if row.state == "running":
        return (
            "exporting" if is_transcribed(row) else "transcribing" if row.checkpoint.windows else "preparing"
        )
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
    whole = is_transcribed(row)
    lacking = missing_worker(row, transcribe=not whole, prepare=not row.prepared, deliver=whole)
    return lacking or (WAITING_ITS_TURN if row.state == "queued" else None)
