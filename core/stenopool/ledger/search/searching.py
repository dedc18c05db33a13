"""This module answers a query from the index, with the newest job first and each job's hits in order.

An inverted index is quick for a rare word, but has to list every passage with a common one before it can sort
them. So on Postgres the newest passages are first tested one by one, which fills a common word's page at
once, and the inverted index is used only once that finds little.
"""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import TSQUERY

from stenopool.ledger.database import AnyRow, Database
from stenopool.ledger.queries.job_list import JobFilter
from stenopool.ledger.schema import jobs, passages
from stenopool.pipeline.levels import CURRENT_LEVEL
from stenopool.search import Hit, as_filter_text
from stenopool.search.lexemes import FTS5_SYNTAX, TSQUERY_SYNTAX, query_expression
from stenopool.search.passages import PassageSegment
from stenopool.search.query import Query

_TESTED_AT_ONCE = 500
_FEWEST_TO_GO_ON_TESTING = 2
_CANDIDATES_AT_ONCE = 1000
_READ_AT_ONCE = 64
_MAX_SECONDS, _MAX_COUNTING_SECONDS = 2, 8
_AFTER_EVERY_SEGMENT = 10**9 - 1

_INDEX = sa.table("passage_index", sa.column("rowid"), sa.column("passage_index"))
# The revisions are compared only here. The planner expects few to be equal, and would sort every passage.
_CONTENT = (
    sa.select(*passages.c["id", "job_id", "passage"], *jobs.c["name", "language", "created_at"])
    .join(jobs)
    .where(jobs.c.indexed_revision == jobs.c.revision, jobs.c.level <= CURRENT_LEVEL)
)

_Select = sa.Select[*tuple[Any, ...]]


class Position(NamedTuple):
    """A search goes on after this segment of this job."""

    job_id: str
    segment_id: int


@dataclass(frozen=True)
class SearchPage:
    hits: list[Hit]
    next_position: Position | None


@dataclass(frozen=True)
class CountPage:
    values: Counter[str | None]
    recordings: int
    next_position: Position | None


class Searching:
    def __init__(self, database: Database) -> None:
        self._database = database

    def page(self, query: Query, job_filter: JobFilter, limit: int, after: Position | None) -> SearchPage:
        """Return the next hits. If they take long to find, return fewer, with the position to go on from."""
        hits: list[Hit] = []
        last: Position | None = None
        until = time.monotonic() + _MAX_SECONDS
        with self._database.reading() as sql:
            for candidates, reached in self._candidates(sql, query, job_filter, after):
                for place, hit in _hits(sql, query, candidates, after):
                    if len(hits) == limit:
                        return SearchPage(hits, last)
                    hits.append(hit)
                    last = Position(str(hit.job_id), place)
                if time.monotonic() > until:
                    return SearchPage(hits, reached)
        return SearchPage(hits, None)

    def counts(self, query: Query, job_filter: JobFilter, by: str, after: Position | None) -> CountPage:
        """Count the jobs with a hit. If that takes long, stop between two jobs and say where."""
        values, recordings, until = Counter[str | None](), 0, time.monotonic() + _MAX_COUNTING_SECONDS
        job_id, counted = after and after.job_id, set[str | None]()

        def add(candidates: Sequence[AnyRow]) -> None:
            nonlocal recordings, job_id, counted
            for row, segment, _ in _matches(sql, query, candidates, with_options=by.startswith("metadata.")):
                if row.job_id != job_id:
                    recordings, job_id, counted = recordings + 1, row.job_id, set()
                if (value := _value(by, row, segment)) not in counted:
                    counted.add(value)
                    values[value] += 1

        with self._database.reading() as sql:
            last = None
            for candidates, reached in self._candidates(sql, query, job_filter, after):
                is_late = last and time.monotonic() > until and reached.job_id != last.job_id
                due = [row for row in candidates if not (is_late and last and row.job_id != last.job_id)]
                if by != "speaker":  # One hit settles a job.
                    due = [row for row in due if not (counted and row.job_id == job_id)]
                add(due)
                if is_late and last:
                    return CountPage(values, recordings, Position(last.job_id, _AFTER_EVERY_SEGMENT))
                last = reached
        return CountPage(values, recordings, None)

    def _candidates(
        self, sql: sa.Connection, query: Query, job_filter: JobFilter, after: Position | None
    ) -> Iterator[tuple[Sequence[AnyRow], Position]]:
        """Yield groups of the passages that have the query's lexemes, each with the position after it."""
        expression = partial(query_expression, query, job_filter.tenant)
        job_filter = replace(job_filter, options_contain=[value for _, value in query.metadata])
        if self._database.is_sqlite:
            found = sa.select(_INDEX.c.rowid).where(
                _INDEX.c.passage_index.op("MATCH")(expression(FTS5_SYNTAX))
            )
            indexed: sa.FromClause = sa.select(*_place(passages)).where(passages.c.id.in_(found)).subquery()
        else:
            matches = passages.c.lexemes.op("@@")(sa.cast(expression(TSQUERY_SYNTAX), TSQUERY))
            while True:
                newest = _in_order(passages, job_filter, after).limit(_TESTED_AT_ONCE).subquery()
                test = sa.select(matches).where(passages.c.id == newest.c.id).scalar_subquery()
                ordered = sa.select(newest, test.label("matches")).order_by(
                    newest.c.job_id.desc(), newest.c.last_segment
                )
                if not (tested := sql.execute(ordered).all()):
                    return
                matching, after = [row for row in tested if row.matches], _position(tested[-1])
                yield from _in_groups(matching)
                if len(tested) < _TESTED_AT_ONCE:
                    return
                yield [], after
                if len(matching) < _FEWEST_TO_GO_ON_TESTING:
                    break
            # Left to itself, the planner might go on testing every passage in order.
            indexed = sa.select(*_place(passages)).where(matches).cte().prefix_with("MATERIALIZED")
        while rows := sql.execute(_in_order(indexed, job_filter, after).limit(_CANDIDATES_AT_ONCE)).all():
            yield from _in_groups(rows)
            if len(rows) < _CANDIDATES_AT_ONCE:
                return
            after = _position(rows[-1])


def _place(table: sa.FromClause) -> list[sa.ColumnElement[Any]]:
    return [table.c.id, table.c.job_id, table.c.last_segment]


def _in_order(table: sa.FromClause, job_filter: JobFilter, after: Position | None) -> _Select:
    query = sa.select(*_place(table)).join_from(jobs, table, table.c.job_id == jobs.c.id)
    query = query.where(*job_filter.conditions()).order_by(jobs.c.id.desc(), table.c.last_segment)
    if not after:
        return query
    is_later = (jobs.c.id < after.job_id) | (table.c.last_segment > after.segment_id)
    return query.where(jobs.c.id <= after.job_id, is_later)


def _position(passage: AnyRow) -> Position:
    return Position(passage.job_id, passage.last_segment)


def _in_groups(rows: Sequence[AnyRow]) -> Iterator[tuple[Sequence[AnyRow], Position]]:
    for first in range(0, len(rows), _READ_AT_ONCE):
        group = rows[first : first + _READ_AT_ONCE]
        yield group, _position(group[-1])


def _hits(
    sql: sa.Connection, query: Query, candidates: Sequence[AnyRow], after: Position | None
) -> Iterator[tuple[int, Hit]]:
    for row, segment, place in _matches(sql, query, candidates):
        if not (after and after.job_id == row.job_id and place <= after.segment_id):
            yield place, segment.as_hit(row.job_id, row.name)


def _matches(
    sql: sa.Connection, query: Query, candidates: Sequence[AnyRow], *, with_options: bool = False
) -> Iterator[tuple[AnyRow, PassageSegment, int]]:
    wanted = _CONTENT.where(passages.c.id.in_([candidate.id for candidate in candidates]))
    wanted = wanted.add_columns(jobs.c.options) if with_options or query.metadata else wanted
    content = {row.id: row for row in sql.execute(wanted)} if candidates else {}
    for candidate in candidates:
        # Its job may have been edited or deleted since.
        if (row := content.get(candidate.id)) and (not query.metadata or query.allows(row.options.metadata)):
            yield from (
                (row, one, row.passage.place_of(one)) for one in row.passage.find(query, row.language)
            )


def _value(by: str, job: AnyRow, segment: PassageSegment) -> str | None:
    if by == "day":
        return str(job.created_at.date())
    if by == "speaker":
        return segment.speaker
    value = job.options.metadata.get(by.removeprefix("metadata."))
    return None if value is None else as_filter_text(value)
