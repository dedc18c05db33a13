"""This module reads jobs, transcripts and attempts for users."""

from dataclasses import fields

import sqlalchemy as sa

from stenopool.edits import SegmentList
from stenopool.formats.stream import TranscriptStream
from stenopool.ids import not_found
from stenopool.job import ACTIVE, Attempt, AudioFormat, Cause, Job
from stenopool.ledger.database import AnyRow, Database
from stenopool.ledger.queries.insights import HAS_OPEN_STEP
from stenopool.ledger.queries.job_list import JobFilter, newest_ids
from stenopool.ledger.queries.progress import (
    duration_of,
    exports_of,
    failure_of,
    progress_of,
    source_of,
    warnings_of,
)
from stenopool.ledger.queries.segments import PUBLISHED
from stenopool.ledger.queries.transcripts import TranscriptReader
from stenopool.ledger.queries.waiting import fleet_columns
from stenopool.ledger.schema import attempts, job_totals, jobs
from stenopool.settings import AUTO
from stenopool.transcript import Transcript

_ATTEMPTS = sa.select(*(attempts.c[column.name] for column in fields(Attempt))).order_by(attempts.c.id.desc())
_OWNER = sa.select(jobs.c.tenant).where(jobs.c.id == sa.bindparam("job"))
_ALL = JobFilter()


class JobQueries:
    def __init__(self, database: Database) -> None:
        self._database = database
        own = (column for column in jobs.c if column.key not in ("stitcher", "full_options"))
        self._all = sa.select(*own, *fleet_columns(database, jobs), database.clock.label("now"))
        self._all = self._all.add_columns(HAS_OPEN_STEP.label("insights_pending"))
        self._one = self._all.add_columns(PUBLISHED).where(jobs.c.id == sa.bindparam("job"))

    def job(self, job_id: str) -> Job:
        return _job(self._database, self._row(job_id))

    def check_owner(self, job_id: str, tenant: str) -> None:
        """Raise NotFound unless the job is this tenant's, so that another's job looks like no job."""
        if self.owner(job_id) != tenant:
            raise not_found("job", job_id)

    def owner(self, job_id: str) -> str | None:
        with self._database.reading() as sql:
            tenant: str | None = sql.scalar(_OWNER, {"job": job_id})
        return tenant

    def page(self, limit: int, before: str | None = None, job_filter: JobFilter = _ALL) -> list[Job]:
        """Return jobs, newest first."""
        with self._database.reading() as sql:
            ids = newest_ids(sql, job_filter, limit, before)
            rows = {row.id: row for row in sql.execute(self._all.where(jobs.c.id.in_(ids)))} if ids else {}
        return [_job(self._database, rows[job_id]) for job_id in ids if job_id in rows]

    def causes(self, scope: str | None, batch_id: str | None) -> list[Cause]:
        """Count the failed jobs by their error's code, the commonest first, each with its latest message."""
        equal = {name: value for name, value in {"tenant": scope, "batch_id": batch_id}.items() if value}
        code, count = job_totals.c.error_code, sa.func.sum(job_totals.c.jobs)
        latest = (
            sa.select(jobs.c.error_message).filter_by(error_code=code, **equal).order_by(jobs.c.id.desc())
        )
        query = sa.select(code, sa.cast(count, sa.BigInteger), latest.limit(1).scalar_subquery())
        query = (
            query.filter_by(**{"batch_id": "", "state": "failed"} | equal).group_by(code).having(count > 0)
        )
        with self._database.reading() as sql:
            return [Cause(*row) for row in sql.execute(query.order_by(count.desc(), code))]

    def progress(self) -> dict[str, float]:
        """Return the progress of every job that has not ended."""
        with self._database.reading() as sql:
            active = sa.select(jobs.c.id, jobs.c.progress).where(jobs.c.state.in_(ACTIVE))
            return dict(sql.execute(active).all())

    def transcript(self, job_id: str, revision: int | None = None) -> Transcript:
        """Return this revision of the transcript, or else the latest."""
        return TranscriptReader(self._database, self._row(job_id), revision).whole()

    def transcript_stream(self, job_id: str, revision: int | None = None) -> TranscriptStream:
        """Return the same transcript with only a page of its segments in memory at a time."""
        return TranscriptReader(self._database, self._row(job_id), revision).stream()

    def segments(
        self, job_id: str, revision: int | None, since: int | None, after: int, limit: int
    ) -> SegmentList:
        return TranscriptReader(self._database, self._row(job_id), revision).page(since, after, limit)

    def attempts(self, job_id: str, limit: int) -> list[Attempt]:
        """Return the job's attempts, newest first."""
        self.job(job_id)
        with self._database.reading() as sql:
            rows = sql.execute(_ATTEMPTS.where(attempts.c.job_id == job_id).limit(limit))
            return [Attempt(*row) for row in rows]

    def _row(self, job_id: str) -> AnyRow:
        with self._database.reading() as sql:
            if row := sql.execute(self._one, {"job": job_id}).first():
                return row
        raise not_found("job", job_id)


def _awaits_routing(row: AnyRow) -> bool:
    return bool(
        row.options.model == AUTO and row.state in ACTIVE and not (row.language or row.options.multilingual)
    )


def _playback(row: AnyRow) -> AudioFormat | None:
    if not row.expected_samples or (row.options.redacts and row.state != "succeeded"):
        return None
    return "original" if row.checkpoint.matches_browsers and not row.options.redacts else "wav"


def _job(database: Database, row: AnyRow) -> Job:
    return Job(
        **vars(progress_of(database, row)),
        id=row.id,
        tenant=row.tenant,
        batch_id=row.batch_id,
        name=row.name,
        source=source_of(row),
        model=AUTO if _awaits_routing(row) else row.model,
        language=row.language,
        duration=duration_of(row),
        options=row.options.shown(),
        metadata=row.options.metadata,
        error=failure_of(row),
        warnings=warnings_of(row),
        exports=exports_of(row),
        created_at=row.created_at,
        started_at=row.started_at,
        finished_at=row.finished_at,
        tracks=row.checkpoint.tracks,
        revision=row.revision,
        exported_revision=row.exported_revision if row.state == "succeeded" and exports_of(row) else None,
        playback=_playback(row),
        insights_pending=bool(row.insights_pending),
    )
