"""This module reads jobs, transcripts and attempts for users."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import datetime

import sqlalchemy as sa

from stenopool.errors import NotFound, printable
from stenopool.ids import not_found
from stenopool.job import ACTIVE, Attempt, Cause, Job, JobState
from stenopool.ledger.database import AnyRow, Database
from stenopool.ledger.edits.stored_revision import StoredRevision
from stenopool.ledger.jobs.redactions import read_spans
from stenopool.ledger.queries.missing_workers import worker_columns
from stenopool.ledger.queries.progress import (
    duration_of,
    exports_of,
    failure_of,
    is_transcribed,
    progress_of,
    source_of,
    warnings_of,
)
from stenopool.ledger.queries.sessions import segments_after
from stenopool.ledger.schema import attempts, entries, jobs, speakers
from stenopool.ledger.stored_options import check_level_is_known, columns
from stenopool.settings import AUTO
from stenopool.transcript import Redaction, Transcript, joined_text

_ATTEMPTS = sa.select(*(attempts.c[column.name] for column in fields(Attempt))).order_by(attempts.c.id.desc())
_OWNER = sa.select(jobs.c.tenant).where(jobs.c.id == sa.bindparam("job"))


@dataclass(frozen=True)
class JobFilter:
    """A filter says which jobs to list. A field that is unset leaves none out."""

    tenant: str | None = None
    state: JobState | None = None
    batch_id: str | None = None
    error_code: str | None = None
    name: str | None = None  # A part of it, in any case.
    ids: Sequence[str] = ()
    created_after: datetime | None = None  # This moment is included.
    created_before: datetime | None = None
    listed_in: str | None = None  # This batch has the job as its own, or shows it for an unchanged entry.

    def conditions(self) -> list[sa.ColumnElement[bool]]:
        equal = {name: getattr(self, name) for name in ("tenant", "state", "batch_id", "error_code")}
        wanted = [jobs.c[name] == printable(value) for name, value in equal.items() if value]
        if self.error_code:
            wanted.append(jobs.c.state == "failed")  # For the sake of its index.
        if self.ids:
            wanted.append(jobs.c.id.in_(self.ids))
        if self.listed_in:
            listed = sa.select(entries.c.job_id).where(entries.c.batch_id == self.listed_in)
            wanted.append(jobs.c.id.in_(listed))
        if self.name:
            wanted.append(jobs.c.name.icontains(printable(self.name), autoescape=True))
        if self.created_after:
            wanted.append(jobs.c.created_at >= self.created_after)
        if self.created_before:
            wanted.append(jobs.c.created_at < self.created_before)
        return wanted


_ALL = JobFilter()


class JobQueries:
    def __init__(self, database: Database) -> None:
        self._database = database
        unused = ("stitcher", "legacy_options", "full_options")
        own = columns(jobs, "options", *(column.key for column in jobs.c if column.key not in unused))
        self._all = sa.select(*own, *worker_columns(database, jobs), database.clock.label("now"))
        self._one = self._all.where(jobs.c.id == sa.bindparam("job"))

    def job(self, job_id: str) -> Job:
        return _job(self._row(job_id))

    def check_owner(self, job_id: str, tenant: str) -> None:
        """Raise NotFound unless the job is this tenant's, so that another's job looks like no job."""
        with self._database.reading() as sql:
            if sql.scalar(_OWNER, {"job": job_id}) != tenant:
                raise not_found("job", job_id)

    def page(self, limit: int, before: str | None = None, job_filter: JobFilter = _ALL) -> list[Job]:
        """Return jobs, newest first."""
        wanted = job_filter.conditions()
        if before:
            wanted.append(jobs.c.id < before)
        with self._database.reading() as sql:
            return list(
                map(_job, sql.execute(self._all.where(*wanted).order_by(jobs.c.id.desc()).limit(limit)))
            )

    def causes(self, scope: str | None, batch_id: str | None) -> list[Cause]:
        """Count the failed jobs by their error's code, the commonest first."""
        equal = {name: value for name, value in {"tenant": scope, "batch_id": batch_id}.items() if value}
        query = sa.select(jobs.c.error_code, sa.func.count(), sa.func.max(jobs.c.error_message))
        with self._database.reading() as sql:
            rows = sql.execute(query.filter_by(state="failed", **equal).group_by(jobs.c.error_code))
            return sorted((Cause(*row) for row in rows), key=lambda cause: (-cause.count, cause.code))

    def progress(self) -> dict[str, float]:
        """Return the progress of every job that has not ended."""
        with self._database.reading() as sql:
            active = sa.select(jobs.c.id, jobs.c.progress).where(jobs.c.state.in_(ACTIVE))
            return dict(sql.execute(active).all())

    def transcript(self, job_id: str, revision: int | None = None) -> Transcript:
        """Return this revision of the transcript, or else the latest."""
        row = self._row(job_id)
        check_level_is_known(row)
        if (number := row.revision if revision is None else revision) > row.revision:
            raise NotFound("revision_not_found", f"The latest revision is {row.revision}.", "revision")
        with self._database.reading() as sql:
            stored = StoredRevision(sql, job_id, number, row.options.single_segment)
            names = stored.speaker_names()
            found = stored.shown_segments() if number else segments_after(sql, row, 0)
            heard = sa.select(speakers.c.speaker).where(speakers.c.job_id == job_id).order_by(speakers.c.id)
            diarized = list(sql.scalars(heard)) if row.options.diarizes else []
            spans = read_spans(sql, job_id) if row.options.redacts or row.revision else []
        return Transcript(
            joined_text(found),
            row.language,
            duration_of(row) or max((segment.end for segment in found), default=0.0),
            found,
            warnings_of(row),
            not is_transcribed(row),
            row.model,
            row.name,
            names.speakers(diarized, found),
            number,
            [Redaction(span.kind, span.start, span.end) for span in spans],
            row.id,
            source_of(row),
            row.options.metadata,
        )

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


def _job(row: AnyRow) -> Job:
    return Job(
        **vars(progress_of(row)),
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
