"""This module works out a job's stage, progress, ETA and the like from its row."""

from stenopool.job import ACTIVE, WAITING_ITS_TURN, Failure, Progress, Stage
from stenopool.ledger.database import AnyRow, Database
from stenopool.ledger.queries.waiting import waiting_for
from stenopool.network.addresses import redacted
from stenopool.pipeline.step_kinds import Role, kinds_after_transcript
from stenopool.pipeline.window import SAMPLE_RATE
from stenopool.segments import Notice
from stenopool.storage.exports import ExportFile, export_files


def is_transcribed(row: AnyRow) -> bool:
    """Say whether the job's transcript is whole, even if the job has steps left after it."""
    return _is_stitched(row) and row.finalized_phrases is None


def _is_stitched(row: AnyRow) -> bool:
    return bool(row.prepared and row.stitched_windows >= row.checkpoint.windows)


def duration_of(row: AnyRow) -> float | None:
    """Return the time at which the job's audio ends, which is its length unless the job has a `start`."""
    is_known = row.prepared or row.expected_samples
    return round(float(row.options.start + row.expected_samples / SAMPLE_RATE), 3) if is_known else None


def exports_of(row: AnyRow) -> list[str]:
    return [file.url for file in export_files_of(row)]


def export_files_of(row: AnyRow) -> list[ExportFile]:
    """Return the files of the job's own output, and those that later batches have asked of its transcript."""
    files = [*export_files(row.options, row.export_path), *(row.further_exports or [])]
    return list({file.url: file for file in files}.values())


def source_of(row: AnyRow) -> str | None:
    return redacted(row.source.url) if "://" in row.source.url else None


def progress_of(database: Database, row: AnyRow) -> Progress:
    return Progress(row.state, _stage(row), round(row.progress, 4), _eta(row), _waiting_for(database, row))


def failure_of(row: AnyRow) -> Failure | None:
    return Failure(row.error_code, row.error_message) if row.error_code else None


def warnings_of(row: AnyRow) -> list[Notice]:
    """Return the job's warnings by time. They are stored in the order in which they came."""
    return sorted(row.warnings, key=lambda notice: (notice.start, notice.end, notice.code))


def _stage(row: AnyRow) -> Stage:
    if row.state == "running":
        return (
            "exporting" if is_transcribed(row) else "transcribing" if row.checkpoint.windows else "preparing"
        )
    return "queued" if row.state == "queued" else "finished"


def _eta(row: AnyRow) -> float | None:
    """Estimate the time left from the job's recent pace, which leaves out its wait for a first worker."""
    if row.state != "running" or not row.pace or row.progress <= row.pace[0][1]:
        return 0 if row.state == "succeeded" else None
    since, then = row.pace[0]
    return round(float((row.now.timestamp() - since) * (1 - row.progress) / (row.progress - then)), 1)


def _waiting_for(database: Database, row: AnyRow) -> str | None:
    if row.state not in ACTIVE:
        return None
    needed: list[Role] = [] if _is_stitched(row) else ["transcribe"]
    if is_transcribed(row):
        needed += [kind.role for kind in kinds_after_transcript(row.options) if not kind.publishes]
    elif not row.prepared or row.finalized_phrases is not None:
        needed += ["prepare"]
    is_queued = row.state == "queued"
    cause = waiting_for(database, row, needed, row.outage, has_queued=is_queued)
    return cause or (WAITING_ITS_TURN if is_queued else None)
