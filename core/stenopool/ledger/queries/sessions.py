"""This module reads only what is new to a job's follower, so that the cost does not grow with the job."""

import hashlib
from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass, replace

import sqlalchemy as sa

from stenopool.events import Ending, Event, EventCursor, Language, Payload, WindowWork
from stenopool.ids import not_found
from stenopool.job import ACTIVE, Session
from stenopool.ledger.database import AnyRow, Database
from stenopool.ledger.queries.progress import failure_of, progress_of, warnings_of
from stenopool.ledger.queries.segments import PUBLISHED, segment_reader, shown_ids
from stenopool.ledger.queries.waiting import fleet_columns
from stenopool.ledger.queue.steps import is_kind
from stenopool.ledger.schema import IS_LEASED, jobs, steps
from stenopool.pipeline.levels import check_level_is_known
from stenopool.pipeline.step_kinds import TRANSCRIBE
from stenopool.pipeline.window import SAMPLE_RATE
from stenopool.segments import Segment

PAGE = 200  # A page of events covers at most this many windows, and this many segments.

_JOB, _AFTER = sa.bindparam("job", type_=sa.Text), sa.bindparam("after", type_=sa.Integer)
_JOB_COLUMNS = [
    *jobs.c["id", "state", "model", "options", "language", "error_code", "error_message", "warnings"],
    *jobs.c["checkpoint", "prepared", "stitched_windows", "progress", "pace", "level"],
    *jobs.c["finalized_phrases", "revision", "outage"],
    PUBLISHED,
]
_CLAIMED_WINDOWS = (
    sa.select(*steps.c["number", "window", "worker"])
    .where(steps.c.job_id == _JOB, is_kind(TRANSCRIBE), steps.c.token > 0)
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
    "outage",
]
# ANY takes one array. With IN, the driver would parse a new statement of hundreds of ids for each poll.
_AMONG_ON_POSTGRES = jobs.c.id == sa.any_(sa.bindparam("ids", type_=sa.ARRAY(sa.Text)))
# A claim does not change its job's row, so this sum of the leased steps shows that there was one.
_LEASE_VERSIONS = (
    sa.select(steps.c.job_id, sa.func.sum(steps.c.id + steps.c.token))
    .where(IS_LEASED, is_kind(TRANSCRIBE))
    .group_by(steps.c.job_id)
)


@dataclass(frozen=True)
class EventPage:
    events: list[Event]
    cursor: EventCursor
    more: bool  # The next page can be read at once.


@dataclass(frozen=True)
class SessionStream:
    session: Session  # The session's own list of segments is empty.
    segments: Iterator[Segment]


class Sessions:
    def __init__(self, database: Database) -> None:
        self._database = database
        fleet = fleet_columns(database, jobs)
        self._job_query = sa.select(*_JOB_COLUMNS, *fleet, database.clock.label("now")).where(
            jobs.c.id == _JOB
        )
        among = jobs.c.id.in_(sa.bindparam("ids")) if database.is_sqlite else _AMONG_ON_POSTGRES
        self._versions = sa.select(*_CHANGING, sa.func.length(jobs.c.warnings), *fleet).where(among)

    def read(self, job_id: str, after: int = 0, limit: int | None = None) -> Session:
        _, found = self.read_unless(job_id, after, known=(), limit=limit)
        assert found
        return replace(found.session, segments=list(found.segments))

    def read_unless(
        self, job_id: str, after: int, known: Collection[str], limit: int | None = None
    ) -> tuple[str, SessionStream | None]:
        """Return the session's ETag, which ignores the ETA, and the session unless that tag is known."""
        with self._database.reading() as sql:
            job = self._read_job(sql, job_id)
        progress = progress_of(self._database, job)
        payloads = replace(progress, eta_seconds=None), job.language, len(job.warnings), job.published
        identity = after, limit, job.error_message, job.revision, payloads
        if (tag := hashlib.sha256(repr(identity).encode()).hexdigest()[:20]) in known:
            return tag, None
        ids = shown_ids(job, after, limit)
        session = Session(
            **vars(progress),
            language=job.language,
            error=failure_of(job),
            warnings=warnings_of(job),
            segments=[],
            cursor=ids[-1] if ids else after,
            more=len(ids) < len(shown_ids(job, after)),
        )
        return tag, SessionStream(session, self._segments(job, ids))

    def event_page(self, job_id: str, cursor: EventCursor) -> EventPage:
        with self._database.reading() as sql:
            job = self._read_job(sql, job_id)
            payloads: list[tuple[str, Payload]] = (
                [("language", Language(job.language))] if job.language else []
            )
            payloads += _window_events(sql, job, cursor)
        payloads += [("segment", one) for one in self._segments(job, shown_ids(job, cursor.segment, PAGE))]
        payloads += [("warning", notice) for notice in job.warnings[cursor.warning :]]
        more = len(shown_ids(job, cursor.segment)) > PAGE or cursor.window_end + PAGE < job.stitched_windows
        if not more:
            payloads.append(("progress", progress_of(self._database, job)))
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
            outages = self._database.write_failure, self._database.tickets and self._database.tickets.are_down
            return {row[0]: (*row, lease_versions.get(row[0]), outages) for row in rows}

    def _segments(self, job: AnyRow, ids: range) -> Iterator[Segment]:
        return segment_reader(self._database, job.id, 0, ids, single=job.options.single_segment)()

    def _read_job(self, sql: sa.Connection, job_id: str) -> AnyRow:
        if job := sql.execute(self._job_query, {"job": job_id}).first():
            check_level_is_known(job.level)
            return job
        raise not_found("job", job_id)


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
