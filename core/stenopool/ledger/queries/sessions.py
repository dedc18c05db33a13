"""What users read while a job runs: only what is new to them, so that the cost does not grow with it."""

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

PAGE = 200  # Windows, or segments, in one reading of the news.

_JOB, _AFTER = sa.bindparam("job", type_=sa.Text), sa.bindparam("after", type_=sa.Integer)
_PUBLISHED = sa.select(sa.func.coalesce(sa.func.max(segments.c.id), 0)).where(segments.c.job_id == jobs.c.id)
_HEAD = [
    *columns(jobs, "id", "state", "model", "options", "language", "error_code", "error_message", "warnings"),
    *jobs.c["checkpoint", "prepared", "stitched_windows", "progress", "pace", "feature_level"],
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
_MOVING = jobs.c[
    "id", "state", "run", "language", "progress", "stitched_windows", "pending_samples", "prepared"
]
# One parameter, where IN would have the driver parse a new statement of hundreds for each poll.
_AMONG_ON_POSTGRES = jobs.c.id == sa.any_(sa.bindparam("ids", type_=sa.ARRAY(sa.Text)))
# A claim changes no job's row, but it does change this.
_IN_HAND = (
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
        self._head = sa.select(*_HEAD, *fleet, database.clock.label("now")).where(jobs.c.id == _JOB)
        among = jobs.c.id.in_(sa.bindparam("ids")) if database.is_sqlite else _AMONG_ON_POSTGRES
        self._versions = sa.select(*_MOVING, sa.func.length(jobs.c.warnings), *fleet).where(among)

    def read(self, job_id: str, after: int = 0) -> Session:
        _, session = self.read_unless(job_id, after, known=())
        assert session
        return session

    def read_unless(self, job_id: str, after: int, known: Collection[str]) -> tuple[str, Session | None]:
        """The session's tag, and the session unless that tag is known. A drifting ETA changes no tag."""
        with self._database.reading() as sql:
            head = self._read_head(sql, job_id)
            progress = progress_of(head)
            told = replace(progress, eta_seconds=None), head.language, len(head.warnings), head.published
            tag = hashlib.sha256(repr((after, head.error_message, told)).encode()).hexdigest()[:20]
            if tag in known:
                return tag, None
            new = segments_after(sql, head, after, head.published)
        return tag, Session(
            **vars(progress),
            language=head.language,
            error=failure_of(head),
            warnings=warnings_of(head),
            segments=new,
            cursor=new[-1].id if new else after,
        )

    def news(self, job_id: str, cursor: EventCursor) -> EventPage:
        with self._database.reading() as sql:
            head = self._read_head(sql, job_id)
            last = min(head.published, cursor.segment + PAGE)
            told: list[tuple[str, Payload]] = [("language", Language(head.language))] if head.language else []
            told += _window_events(sql, head, cursor)
            told += [("segment", segment) for segment in segments_after(sql, head, cursor.segment, last)]
        told += [("warning", notice) for notice in head.warnings[cursor.warning :]]
        unread_segments = last < head.published and not head.options.single_segment
        more = unread_segments or cursor.window_end + PAGE < head.stitched_windows
        if not more:
            told.append(("progress", progress_of(head)))
            if head.state not in ACTIVE:
                told.append(("done", Ending(head.state, failure_of(head))))
        events, cursor = [], cursor._replace(done=0)  # A retry has opened the job again.
        for name, data in told:
            cursor = cursor.past(name)
            events.append(Event(str(cursor), name, data))
        return EventPage(events, cursor, more)

    def versions(self, job_ids: Collection[str]) -> dict[str, Hashable]:
        """For each job that exists, a value that changes whenever it has news."""
        with self._database.reading() as sql:
            in_hand = dict(sql.execute(_IN_HAND).all())
            rows = sql.execute(self._versions, {"ids": list(job_ids)})
            return {row[0]: (*row, in_hand.get(row[0])) for row in rows}

    def _read_head(self, sql: sa.Connection, job_id: str) -> AnyRow:
        if head := sql.execute(self._head, {"job": job_id}).first():
            check_level_is_known(head)
            return head
        raise not_found("job", job_id)


def segments_after(sql: sa.Connection, job: AnyRow, after: int, last: int | None = None) -> list[Segment]:
    """The job is read first, so that a final state always comes with the last segments."""
    single = job.options.single_segment
    # A published segment never changes, so a single one waits for the end.
    if (single and (after or not is_transcribed(job))) or (last is not None and last <= after):
        return []
    wanted = {"job": job.id, "after": after, "last": 2**31 - 1 if single or last is None else last}
    found = [Segment(*row) for row in sql.execute(_SEGMENTS, wanted)]
    return [as_one_segment(found)] if single and found else found


def _window_events(sql: sa.Connection, head: AnyRow, read: EventCursor) -> Iterator[tuple[str, Payload]]:
    """In the windows' own order, whichever worker was first, so that a count says where a reader is."""
    rows = sql.execute(_CLAIMED_WINDOWS, {"job": head.id, "after": read.window_end}).all()
    for expected, (number, window, worker) in enumerate(rows, start=read.window_end):
        if number != expected:
            return
        start, end = (round(sample / SAMPLE_RATE, 3) for sample in (window.start, window.end))
        work = WindowWork(number, start, end, window.channel, worker)
        if number >= read.window_start:
            yield "window_start", work
        if number < head.stitched_windows:
            yield "window_end", work
