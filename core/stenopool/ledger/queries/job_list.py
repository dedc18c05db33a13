"""This module finds the jobs that pass a filter, always through an index."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import TSQUERY

from stenopool.errors import printable
from stenopool.job import Job, JobState
from stenopool.ledger.connections import bare
from stenopool.ledger.schema import BARE_NAME, NAME_TRIGRAMS, entries, jobs

# A search by name first scans this many of the newest jobs. Only a name that is rare there needs the index.
NAMES_TRIED_FIRST = 1000
_EPOCH, _MICROSECOND = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)


@dataclass(frozen=True)
class JobFilter:
    """A filter says which jobs to list. A field that is unset leaves none out."""

    tenant: str | None = None
    state: JobState | None = None
    batch_id: str | None = None
    error_code: str | None = None
    name: str | None = None  # This occurs in the job's name or its source's path, whatever its accents.
    ids: Sequence[str] = ()
    created_after: datetime | None = None  # This moment is included.
    created_before: datetime | None = None
    listed_in: str | None = None  # The job must be an entry of this batch, perhaps an unchanged one.
    # Each of these metadata values must occur in the stored options. That only narrows a search.
    options_contain: Sequence[str] = ()

    @property
    def has_period(self) -> bool:
        return bool(self.created_after or self.created_before)

    def conditions(self) -> list[sa.ColumnElement[bool]]:
        """Return the conditions for all but the name."""
        equal = {name: getattr(self, name) for name in ("tenant", "state", "batch_id", "error_code")}
        wanted = [jobs.c[name] == printable(value) for name, value in equal.items() if value]
        if self.ids:
            wanted.append(jobs.c.id.in_(self.ids))
        if self.listed_in:
            listed = sa.select(entries.c.job_id).where(entries.c.batch_id == self.listed_in)
            wanted.append(jobs.c.id.in_(listed))
        for part in (
            re.split(r"[^\w .@-]", value)[0] for value in self.options_contain
        ):  # JSON escapes others.
            wanted.append(sa.type_coerce(jobs.c.options, sa.Text).contains(part, autoescape=True))
        if self.created_after:
            wanted.append(jobs.c.created_at >= self.created_after)
        if self.created_before:
            wanted.append(jobs.c.created_at < self.created_before)
        return wanted

    def cursor_after(self, job: Job) -> str:
        """Return the next page's cursor. In a period it holds the job's time, as the job may be deleted."""
        return f"{job.id}.{(job.created_at - _EPOCH) // _MICROSECOND}" if self.has_period else job.id


def newest_ids(sql: sa.Connection, job_filter: JobFilter, limit: int, cursor: str | None) -> list[str]:
    keys = ["created_at", "id"] if job_filter.has_period else ["id"]
    wanted = [*job_filter.conditions(), *([_before(cursor)] if cursor else [])]

    def newest(table: sa.FromClause, count: int, *conditions: Any) -> sa.Select[str]:
        order = (table.c[key].desc() for key in keys)
        return sa.select(table.c.id).where(*conditions).order_by(*order).limit(count)

    if not job_filter.name:
        return list(sql.scalars(newest(jobs, limit, *wanted)))
    part = bare(printable(job_filter.name))
    if sql.dialect.name == "sqlite":
        return list(sql.scalars(newest(jobs, limit, *wanted, sa.func.instr(BARE_NAME, part) > 0)))
    has_name = sa.func.strpos(BARE_NAME, part) > 0
    recent = newest(jobs, NAMES_TRIED_FIRST, *wanted).add_columns(
        jobs.c.created_at, has_name.label("has_name")
    )
    tried = recent.subquery()
    found = list(sql.scalars(newest(tried, limit, tried.c.has_name)))
    if len(found) == limit or not sql.scalar(newest(jobs, 1, *wanted).offset(NAMES_TRIED_FIRST)):
        return found
    has_trigrams = NAME_TRIGRAMS.bool_op("@@")(sa.cast(_trigram_query(part), TSQUERY))
    # Each offset keeps the planner from moving the order, or the slow test of the name, into the scan.
    indexed = sa.select(*jobs.c["id", "created_at", "name", "source"]).where(has_trigrams, *wanted)
    unordered = indexed.offset(0).subquery()
    ordered = sa.select(unordered).order_by(*(unordered.c[key].desc() for key in keys)).offset(0).subquery()
    text = sa.func.bare(sa.func.name_and_folders(ordered.c.name, ordered.c.source))
    return list(sql.scalars(newest(ordered, limit, sa.func.strpos(text, part) > 0)))


def _before(cursor: str) -> sa.ColumnElement[bool]:
    job_id, _, microseconds = cursor.partition(".")
    if not microseconds:
        return jobs.c.id < job_id
    created_at = sa.literal(_EPOCH + int(microseconds) * _MICROSECOND, jobs.c.created_at.type)
    return sa.tuple_(*jobs.c["created_at", "id"]) < sa.tuple_(created_at, sa.literal(job_id))


def _trigram_query(part: str) -> str:
    """Return a query for the text's trigrams. A text of under three characters is matched as a prefix."""
    trigrams = dict.fromkeys(part[place : place + 3] for place in range(max(len(part) - 2, 1)))
    quoted = ("'" + trigram.replace("\\", "\\\\").replace("'", "''") + "'" for trigram in trigrams)
    return " & ".join(quoted) + (":*" if len(part) < 3 else "")
