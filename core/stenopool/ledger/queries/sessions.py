"""This module reads only what is new to a job's follower, so that the cost does not grow with the job."""

import hashlib
from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass, fields, replace

import sqlalchemy as sa

from stenopool.events import Ending, Event, EventCursor, Language, Payload, WindowWork
from stenopool.ids import not_found
from stenopool.job import ACTIVE, Session
from stenopool.ledger.database import AnyRow, Database
from stenopool.ledger.queries.missing_workers import worker_columns
from stenopool.ledger.queries.progress import failure_of, is_transcribed, progress_of, warnings_of
from stenopool.ledger.queue.steps import is_kind
from stenopool.ledger.schema import IS_LEASED, jobs, segments, steps
from stenopool.ledger.stored_options import check_level_is_known, columns
from stenopool.pipeline.window import SAMPLE_RATE
from stenopool.transcript import Segment, as_one_segment

PAGE = 200  # A page of events covers at most so many windows, and so many segments.

_JOB, _AFTER = sa.bindparam("job", type_=sa.Text), sa.bindparam("after", type_=sa.Integer)
_PUBLISHED = sa.select(sa.func.coalesce(sa.func.max(segments.c.id), 0)).where(segments.c.job_id == jobs.c.id)
_JOB_COLUMNS = [
    *columns(jobs, "id", "state", "model", "options", "language", "error_code", "error_message", "warnings"),
    *jobs.c["checkpoint", "prepared", "stitched_windows", "progress", "pace", "feature_level"],
    *jobs.c["finalized_phrases", "revision"],
    _PUBLISHED.scalar_subquery().label("published"),
]
_SEGMENTS = (
    sa.select(*(segments.c[column.name] for column in fields(Segment)))
    .where(segments.c.job_id == _JOB, segments.c.id > _AFTER, segments.c.id <= sa.bindparam("last"))
    .order_by(segments.c.id)
)
_CLAIMED_WINDOWS = (
    sa.select(*steps.c["number", "window", "worker"])
    .where(steps.c.job_id == _JOB, is_kind("transcribe"), steps.c.token > 0)
    .where(steps.c.number >= _AFTER, steps.c.number < _AFTER + PAGE)
    .order_by(steps.c.number)
)
_CHANGING = jobs.c[
    "id",
    "state",
    "run",
    "language",
    "progress",
    "stitched_windows",
    "pending_samples",
    "prepared",
    "finalized_phrases",
]
# One parameter, where IN would have the driver parse a new statement of hundreds for each poll.
_AMONG_ON_POSTGRES = jobs.c.id == sa.any_(sa.bindparam("ids", type_=sa.ARRAY(sa.Text)))
# A claim changes no job's row, but it does change this.
_LEASE_VERSIONS = (
    sa.select(steps.c.job_id, sa.func.sum(steps.c.id + steps.c.token))
    .where(IS_LEASED, is_kind("transcribe"))
    .group_by(steps.c.job_id)
)


@dataclass(frozen=True)
class EventPage:
    events: list[Event]
    cursor: EventCursor
    more: bool  # The next page is there already.


class Sessions:
    def __init__(self, database: Database) -> None:
        self._database = database
        fleet = worker_columns(database, jobs)
        self._job_query = sa.select(*_JOB_COLUMNS, *fleet, database.clock.label("now")).where(
            jobs.c.id == _JOB
        )
        among = jobs.c.id.in_(sa.bindparam("ids")) if database.is_sqlite else _AMONG_ON_POSTGRES
        self._versions = sa.select(*_CHANGING, sa.func.length(jobs.c.warnings), *fleet).where(among)

    def read(self, job_id: str, after: int = 0) -> Session:
        _, session = self.read_unless(job_id, after, known=())
        assert session
        return session

    def read_unless(self, job_id: str, after: int, known: Collection[str]) -> tuple[str, Session | None]:
        """Return the session's tag, and the session unless that tag is known.

        The ETA is no part of the tag.
        """
        with self._database.reading() as sql:
            job = self._read_job(sql, job_id)
            progress = progress_of(job)
            payloads = replace(progress, eta_seconds=None), job.language, len(job.warnings), job.published
            tag = hashlib.sha256(
                repr((after, job.error_message, job.revision, payloads)).encode()
            ).hexdigest()[:20]
            if tag in known:
                return tag, None
            new = segments_after(sql, job, after, job.published)
        return tag, Session(
            **vars(progress),
            language=job.language,
            error=failure_of(job),
            warnings=warnings_of(job),
            segments=new,
            cursor=new[-1].id if new else after,
        )

    def event_page(self, job_id: str, cursor: EventCursor) -> EventPage:
        with self._database.reading() as sql:
            job = self._read_job(sql, job_id)
            last = min(job.published, cursor.segment + PAGE)
            payloads: list[tuple[str, Payload]] = (
                [("language", Language(job.language))] if job.language else []
            )
            payloads += _window_events(sql, job, cursor)
            payloads += [("segment", segment) for segment in segments_after(sql, job, cursor.segment, last)]
        payloads += [("warning", notice) for notice in job.warnings[cursor.warning :]]
        more_segments = last < job.published and not job.options.single_segment
        more = more_segments or cursor.window_end + PAGE < job.stitched_windows
        if not more:
            payloads.append(("progress", progress_of(job)))
            if job.state not in ACTIVE:
                payloads.append(("done", Ending(job.state, failure_of(job))))
        events, cursor = [], cursor._replace(done=0)  # A retry has opened the job again.
        for name, data in payloads:
            cursor = cursor.past(name)
            events.append(Event(str(cursor), name, data))
        return EventPage(events, cursor, more)

    def versions(self, job_ids: Collection[str]) -> dict[str, Hashable]:
        """Return, for each job that exists, a value that changes whenever the job has new events."""
        with self._database.reading() as sql:
            lease_versions = dict(sql.execute(_LEASE_VERSIONS).all())
            rows = sql.execute(self._versions, {"ids": list(job_ids)})
            return {row[0]: (*row, lease_versions.get(row[0])) for row in rows}

    def _read_job(self, sql: sa.Connection, job_id: str) -> AnyRow:
        if job := sql.execute(self._job_query, {"job": job_id}).first():
            check_level_is_known(job)
            return job
        raise not_found("job", job_id)


def segments_after(sql: sa.Connection, job: AnyRow, after: int, last: int | None = None) -> list[Segment]:
    """Return the job's segments after an id.

    Read the job's row first, so that a final state always comes with the last segments.
    """
    single = job.options.single_segment
    # A published segment never changes, so a single one waits for the end.
    if (single and (after or not is_transcribed(job))) or (last is not None and last <= after):
        return []
    wanted = {"job": job.id, "after": after, "last": 2**31 - 1 if single or last is None else last}
    found = [Segment(*row) for row in sql.execute(_SEGMENTS, wanted)]
    return [as_one_segment(found)] if single and found else found


def _window_events(sql: sa.Connection, job: AnyRow, read: EventCursor) -> Iterator[tuple[str, Payload]]:
    """Yield window events in the windows' own order, so that a count can say where a reader is."""
    rows = sql.execute(_CLAIMED_WINDOWS, {"job": job.id, "after": read.window_end}).all()
    for expected, (number, window, worker) in enumerate(rows, start=read.window_end):
        if number != expected:
            return
        start, end = (round(sample / SAMPLE_RATE, 3) for sample in (window.start, window.end))
        work = WindowWork(number, start, end, window.channel, worker)
        if number >= read.window_start:
            yield "window_start", work
        if number < job.stitched_windows:
            yield "window_end", work
