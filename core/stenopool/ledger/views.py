"""What users read whole: jobs, transcripts and attempts."""

from collections.abc import Sequence
from dataclasses import fields

import sqlalchemy as sa

from stenopool.job import ACTIVE, Attempt, Job, JobState
from stenopool.ledger.database import AnyRow, Database
from stenopool.ledger.jobs import no_such_job
from stenopool.ledger.schema import attempts, jobs
from stenopool.ledger.sessions import segments_after
from stenopool.ledger.status import failure_of, fleet_columns, progress_of, warnings_of
from stenopool.transcript import Transcript, joined_text
from stenopool.window import SAMPLE_RATE

_ATTEMPTS = sa.select(*(attempts.c[column.name] for column in fields(Attempt))).order_by(attempts.c.id.desc())


class Views:
    def __init__(self, database: Database) -> None:
        self._database = database
        own = (column for column in jobs.c if column is not jobs.c.stitch)
        self._all = sa.select(*own, *fleet_columns(database), database.clock.label("now"))
        self._one = self._all.where(jobs.c.id == sa.bindparam("job"))

    def job(self, job_id: str) -> Job:
        with self._database.reading() as sql:
            if row := sql.execute(self._one, {"job": job_id}).first():
                return _job(row)
        raise no_such_job(job_id)

    def page(
        self, limit: int, before: str | None = None, state: JobState | None = None, among: Sequence[str] = ()
    ) -> list[Job]:
        """Newest first."""
        query = self._all.order_by(jobs.c.id.desc()).limit(limit)
        if before:
            query = query.where(jobs.c.id < before)
        if state:
            query = query.where(jobs.c.state == state)
        if among:
            query = query.where(jobs.c.id.in_(among))
        with self._database.reading() as sql:
            return list(map(_job, sql.execute(query)))

    def progress(self) -> dict[str, float]:
        """Of every job that has not ended."""
        with self._database.reading() as sql:
            active = sa.select(jobs.c.id, jobs.c.progress).where(jobs.c.state.in_(ACTIVE))
            return dict(sql.execute(active).all())

    def transcript(self, job_id: str) -> Transcript:
        job = self.job(job_id)
        with self._database.reading() as sql:
            found = segments_after(sql, job, 0)
        duration = job.duration or max((segment.end for segment in found), default=0.0)
        return Transcript(
            joined_text(found), job.language, duration, found, job.warnings, job.state != "succeeded"
        )

    def attempts(self, job_id: str, limit: int) -> list[Attempt]:
        """Newest first."""
        self.job(job_id)
        with self._database.reading() as sql:
            rows = sql.execute(_ATTEMPTS.where(attempts.c.job_id == job_id).limit(limit))
            return [Attempt(*row) for row in rows]


def _job(row: AnyRow) -> Job:
    opened = row.prepared or row.expected_samples
    return Job(
        **vars(progress_of(row)),
        id=row.id,
        name=row.name,
        source=row.source.url if row.source.url.startswith("s3://") else None,
        model=row.model,
        language=row.language,
        duration=round(row.expected_samples / SAMPLE_RATE, 3) if opened else None,
        options=row.options,
        metadata=row.options.metadata,
        error=failure_of(row),
        warnings=warnings_of(row),
        created_at=row.created_at,
        started_at=row.started_at,
        finished_at=row.finished_at,
    )
