"""What users read: jobs, sessions, transcripts and attempts."""

from collections.abc import Sequence
from dataclasses import fields
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from stenopool.job import ACTIVE, Attempt, Failure, Job, JobState, Session, Stage
from stenopool.ledger.database import Database
from stenopool.ledger.jobs import no_such_job
from stenopool.ledger.schema import attempts, jobs, segments
from stenopool.ledger.workers import WorkerEntry, alive
from stenopool.transcript import Segment, Transcript, as_one_segment, joined_text
from stenopool.window import SAMPLE_RATE

_JOBS = sa.select(*(column for column in jobs.c if column is not jobs.c.stitch))
_SEGMENTS = sa.select(*(segments.c[column.name] for column in fields(Segment))).order_by(segments.c.id)
_ATTEMPTS = sa.select(*(attempts.c[column.name] for column in fields(Attempt))).order_by(attempts.c.id.desc())


class Views:
    def __init__(self, database: Database) -> None:
        self._database = database

    def job(self, job_id: str) -> Job:
        if found := self.jobs([job_id]):
            return found[0]
        raise no_such_job(job_id)

    def jobs(self, job_ids: Sequence[str]) -> list[Job]:
        return self._jobs(_JOBS.where(jobs.c.id.in_(job_ids)))

    def page(self, limit: int, before: str | None = None, state: JobState | None = None) -> list[Job]:
        """Newest first."""
        query = _JOBS.order_by(jobs.c.id.desc()).limit(limit)
        if before:
            query = query.where(jobs.c.id < before)
        return self._jobs(query.where(jobs.c.state == state) if state else query)

    def progress(self) -> dict[str, float]:
        """Of every job that has not ended."""
        with self._database.reading() as sql:
            active = sa.select(jobs.c.id, jobs.c.progress).where(jobs.c.state.in_(ACTIVE))
            return dict(sql.execute(active).all())

    def session(self, job_id: str, after: int = 0) -> Session:
        # The job is read first, so that a final state always comes with the last segments.
        job = self.job(job_id)
        new = self._segments(job, after)
        return Session(
            state=job.state,
            stage=job.stage,
            progress=job.progress,
            eta_seconds=job.eta_seconds,
            waiting_for=job.waiting_for,
            language=job.language,
            error=job.error,
            warnings=job.warnings,
            segments=new,
            cursor=new[-1].id if new else after,
        )

    def transcript(self, job_id: str) -> Transcript:
        job = self.job(job_id)
        found = self._segments(job, 0)
        duration = job.duration or max((segment.end for segment in found), default=0.0)
        return Transcript(
            joined_text(found), job.language, duration, found, job.warnings, job.state != "succeeded"
        )

    def attempts(self, job_id: str, limit: int) -> list[Attempt]:
        """Newest first."""
        self.job(job_id)
        with self._database.reading() as sql:
            return [
                Attempt(*row)
                for row in sql.execute(_ATTEMPTS.where(attempts.c.job_id == job_id).limit(limit))
            ]

    def _jobs(self, query: sa.Select[Any]) -> list[Job]:
        with self._database.reading() as sql:
            rows, now = sql.execute(query).all(), self._database.now(sql)
            fleet = alive(sql, now) if any(row.state in ACTIVE for row in rows) else []
        return [_job(row, fleet, now) for row in rows]

    def _segments(self, job: Job, after: int) -> list[Segment]:
        single = job.options.single_segment
        if single and (after or job.state != "succeeded"):
            return []  # A published segment never changes, so this one waits for the end.
        with self._database.reading() as sql:
            rows = sql.execute(_SEGMENTS.where(segments.c.job_id == job.id, segments.c.id > after))
            found = [Segment(*row) for row in rows]
        return [as_one_segment(found)] if single and found else found


def _job(row: sa.Row[Any], fleet: list[WorkerEntry], now: datetime) -> Job:
    return Job(
        id=row.id,
        name=row.name,
        source=row.source.url if row.source.url.startswith("s3://") else None,
        state=row.state,
        stage=_stage(row),
        progress=round(row.progress, 4),
        eta_seconds=_eta(row, now),
        waiting_for=_waiting_for(row, fleet),
        model=row.model,
        language=row.language,
        duration=round(row.expected_samples / SAMPLE_RATE, 3)
        if row.prepared or row.expected_samples
        else None,
        options=row.options,
        metadata=row.options.metadata,
        error=Failure(row.error_code, row.error_message) if row.error_code else None,
        warnings=row.warnings,
        created_at=row.created_at,
        started_at=row.started_at,
        finished_at=row.finished_at,
    )


def _stage(row: sa.Row[Any]) -> Stage:
    if row.state == "running":
        return "transcribing" if row.checkpoint.windows else "preparing"
    return "queued" if row.state == "queued" else "finished"


def _eta(row: sa.Row[Any], now: datetime) -> float | None:
    """The job's own pace so far, carried forward."""
    if row.state != "running" or not row.stitched or not row.progress:
        return 0 if row.state == "succeeded" else None
    return round(float((now - row.started_at).total_seconds() * (1 - row.progress) / row.progress), 1)


def _waiting_for(row: sa.Row[Any], fleet: list[WorkerEntry]) -> str | None:
    if row.state not in ACTIVE:
        return None
    if not any(worker.model == row.model for worker in fleet):
        return f"No worker serves the model {row.model}."
    if not row.prepared and not any("prepare" in worker.roles for worker in fleet):
        return "No worker has the prepare role."
    return "Its turn." if row.state == "queued" else None
