"""This module reads jobs, transcripts and attempts for users."""

from dataclasses import fields, replace

import sqlalchemy as sa

from stenopool.errors import NotFound
from stenopool.formats.stream import Outline, SegmentReader, TranscriptStream, reader_of
from stenopool.ids import not_found
from stenopool.job import ACTIVE, Attempt, Cause, Job
from stenopool.ledger.database import AnyRow, Database
from stenopool.ledger.edits.stored_revision import StoredRevision
from stenopool.ledger.jobs.redactions import read_spans
from stenopool.ledger.queries.job_list import JobFilter, newest_ids
from stenopool.ledger.queries.progress import (
    duration_of,
    exports_of,
    failure_of,
    is_transcribed,
    progress_of,
    source_of,
    warnings_of,
)
from stenopool.ledger.queries.segments import PUBLISHED, segment_reader, shown_ids
from stenopool.ledger.queries.waiting import fleet_columns
from stenopool.ledger.schema import attempts, job_totals, jobs, speakers
from stenopool.ledger.stored_options import check_level_is_known, columns
from stenopool.settings import AUTO
from stenopool.transcript import Redaction, Transcript

_ATTEMPTS = sa.select(*(attempts.c[column.name] for column in fields(Attempt))).order_by(attempts.c.id.desc())
_OWNER = sa.select(jobs.c.tenant).where(jobs.c.id == sa.bindparam("job"))
_ALL = JobFilter()


class JobQueries:
    def __init__(self, database: Database) -> None:
        self._database = database
        unused = ("stitcher", "legacy_options", "full_options")
        own = columns(jobs, "options", *(column.key for column in jobs.c if column.key not in unused))
        self._all = sa.select(*own, *fleet_columns(database, jobs), database.clock.label("now"))
        self._one = self._all.add_columns(PUBLISHED).where(jobs.c.id == sa.bindparam("job"))

    def job(self, job_id: str) -> Job:
        return _job(self._database, self._row(job_id))

    def check_owner(self, job_id: str, tenant: str) -> None:
        """Raise NotFound unless the job is this tenant's, so that another's job looks like no job."""
        with self._database.reading() as sql:
            if sql.scalar(_OWNER, {"job": job_id}) != tenant:
                raise not_found("job", job_id)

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
        row, number, reader = self._revision(job_id, revision)
        segments = list(reader())
        return replace(self._stream(row, number, reader_of(segments)).head, segments=segments)

    def transcript_stream(self, job_id: str, revision: int | None = None) -> TranscriptStream:
        """Return the same transcript with only a page of its segments in memory at a time."""
        return self._stream(*self._revision(job_id, revision))

    def _revision(self, job_id: str, revision: int | None) -> tuple[AnyRow, int, SegmentReader]:
        row = self._row(job_id)
        check_level_is_known(row)
        if (number := row.revision if revision is None else revision) > row.revision:
            raise NotFound("revision_not_found", f"The latest revision is {row.revision}.", "revision")
        single = row.options.single_segment
        return row, number, segment_reader(self._database, job_id, number, shown_ids(row), single=single)

    def _stream(self, row: AnyRow, number: int, reader: SegmentReader) -> TranscriptStream:
        outline = Outline.of(reader(with_words=False))
        with self._database.reading() as sql:
            names = StoredRevision(sql, row.id, number, row.options.single_segment).speaker_names()
            heard = sa.select(speakers.c.speaker).where(speakers.c.job_id == row.id).order_by(speakers.c.id)
            diarized = list(sql.scalars(heard)) if row.options.diarizes else []
            spans = read_spans(sql, row.id) if row.options.redacts or row.revision else []
        head = Transcript(
            outline.text,
            row.language,
            duration_of(row) or outline.end,
            [],
            warnings_of(row),
            not is_transcribed(row),
            row.model,
            row.name,
            names.speakers(diarized, reader(with_words=False) if outline.has_speakers else ()),
            number,
            [Redaction(span.kind, span.start, span.end) for span in spans],
            row.id,
            source_of(row),
            row.options.metadata,
        )
        return TranscriptStream(head, outline, reader)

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
    return bool(row.routing and row.state in ACTIVE and not (row.language or row.options.multilingual))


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
    )
