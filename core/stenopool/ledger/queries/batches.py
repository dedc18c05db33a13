"""This module reads batches for users. Reading a batch's state costs the same at any size."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from typing import Any

import sqlalchemy as sa
from pydantic import JsonValue

from stenopool.batch import Batch, Entry
from stenopool.conversation import talk_of
from stenopool.errors import NotFound
from stenopool.formats.segment_table import jsonl
from stenopool.ids import not_found
from stenopool.insights import assembled
from stenopool.job import ACTIVE, JobState
from stenopool.ledger.batches.counts import progress_weight
from stenopool.ledger.batches.locking import BATCH_FIELDS, LockedBatch
from stenopool.ledger.database import AnyRow, Database
from stenopool.ledger.queries.insights import read_parts, table_columns
from stenopool.ledger.queries.progress import duration_of, exports_of, failure_of
from stenopool.ledger.queries.segments import PUBLISHED, segment_reader
from stenopool.ledger.queries.transcripts import measured_speakers
from stenopool.ledger.queries.waiting import fleet_columns, waiting_for
from stenopool.ledger.schema import IS_DELETED, IS_RUNNING, batches, entries, jobs
from stenopool.pipeline.levels import check_level_is_known
from stenopool.pipeline.step_kinds import Role, kinds_after_transcript
from stenopool.transcript import Transcript

# Prepare stays a bounded distance ahead, so few jobs run at once.
_RUNNING = sa.select(*jobs.c["batch_id", "size", "progress"]).where(
    IS_RUNNING, jobs.c.batch_id.in_(sa.bindparam("ids", expanding=True))
)
_ENTRIES = (
    sa.select(
        *entries.c["number", "source", "path", "skipped", "job_id", "own_metadata", "own_exports"],
        *jobs.c["state", "language", "warnings", "error_code", "error_message", "options"],
        *jobs.c["prepared", "expected_samples", "export_path", "further_exports"],
    )
    .outerjoin(jobs, jobs.c.id == entries.c.job_id)
    .order_by(entries.c.number)
)
_OUTAGE = sa.select(jobs.c.outage).where(jobs.c.batch_id == batches.c.id, jobs.c.outage.is_not(None)).limit(1)
_RETRIED: tuple[JobState, ...] = ("failed", "cancelled")
_HAS_JOB = [
    sa.select(jobs.c.id)
    .filter_by(batch_id=batches.c.id, state=state)
    .order_by(jobs.c.id)
    .limit(1)
    .label(state)
    for state in _RETRIED
]
_OF_TRANSCRIPT = jobs.c["name", "model", "revision", "level"]
_ENTRIES_AT_ONCE = 500


class BatchQueries:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._all = sa.select(
            *batches.c[*BATCH_FIELDS],
            *fleet_columns(database, batches),
            _OUTAGE.scalar_subquery().label("outage"),
            *_HAS_JOB,
            database.clock.label("now"),
        ).order_by(batches.c.id.desc())

    def batch(self, batch_id: str, scope: str | None = None) -> Batch:
        if found := self._read(self._all.where(batches.c.id == batch_id), scope):
            return found[0]
        raise not_found("batch", batch_id)

    def page(
        self,
        limit: int,
        before: str | None = None,
        scope: str | None = None,
        state: JobState | None = None,
        watch_id: str | None = None,
    ) -> list[Batch]:
        """Return batches, newest first."""
        query = self._all.where(~IS_DELETED).limit(limit)
        if watch_id:
            query = query.where(batches.c.watch_id == watch_id)
        if before:
            query = query.where(batches.c.id < before)
        return self._read(query.where(batches.c.state == state) if state else query, scope)

    def entries(self, batch_id: str, after: int, limit: int) -> list[Entry]:
        """Return a batch's entries in the order of its listing."""
        page = _ENTRIES.where(*_entries_after(batch_id, after, limit))
        with self._database.reading() as sql:
            return list(map(_entry, sql.execute(page)))

    def table_columns(self, batch: Batch) -> dict[str, str]:
        with self._database.reading() as sql:
            return table_columns(sql, batch.id, batch.options)

    def table_rows(self, batch_id: str) -> Iterator[str]:
        """Yield a line of JSON for each segment of each entry that has succeeded, in the listing's order."""
        for after in count(0, _ENTRIES_AT_ONCE):
            page = _ENTRIES.add_columns(*_OF_TRANSCRIPT, PUBLISHED).where(
                *_entries_after(batch_id, after, _ENTRIES_AT_ONCE)
            )
            with self._database.reading() as sql:
                rows = sql.execute(page).all()
            for row in rows:
                if row.state == "succeeded":
                    yield from self._table_rows(row)
            if len(rows) < _ENTRIES_AT_ONCE:
                return

    def _table_rows(self, row: AnyRow) -> Iterator[str]:
        check_level_is_known(row.level)
        ids, single = range(1, row.published + 1), row.options.single_segment
        try:
            reader = segment_reader(
                self._database, row.job_id, row.revision, ids[:1] if single else ids, single=single
            )
        except NotFound:  # It was deleted just now.
            return
        of_job = {name: getattr(row, name) for name in ("job_id", "source", "name", "model", "revision")}
        talk, duration = talk_of(reader(with_words=False)), duration_of(row) or 0
        speakers = measured_speakers(self._database, row.job_id, row.revision, talk)
        of_job |= talk.silence_and_overlap(speakers, row.options.start, duration) | {"speakers": speakers}
        if row.options.wants_insights:
            with self._database.reading() as sql:
                of_job["insights"] = assembled(read_parts(sql, row.job_id, for_table=True))[0]
        yield from jsonl(
            Transcript("", row.language, duration, [], [], metadata=_metadata(row), **of_job), reader()
        )

    def _read(self, query: sa.Select[*tuple[Any, ...]], scope: str | None) -> list[Batch]:
        under_way: defaultdict[str, float] = defaultdict(float)
        with self._database.reading() as sql:
            rows = sql.execute(query.where(batches.c.tenant == scope) if scope else query).all()
            if running := [row.id for row in rows if row.state == "running"]:
                for batch_id, size, progress in sql.execute(_RUNNING, {"ids": running}):
                    under_way[batch_id] += progress_weight(size) * progress
        found = [(LockedBatch(*row[: len(BATCH_FIELDS)]), row) for row in rows]
        return [
            b.view(row.now, under_way[b.id], self._waiting_for(b, row), _all_deleted(row))
            for b, row in found
            if not b.deleted
        ]

    def _waiting_for(self, batch: LockedBatch, row: AnyRow) -> str | None:
        if batch.state not in ACTIVE:
            return None
        needed: list[Role] = ["prepare"] if batch.bulk_action else ["transcribe", "prepare"]
        needed += [kind.role for kind in kinds_after_transcript(batch.options)]
        has_queued = batch.listing or batch.counts.counts["queued"] > 0
        return waiting_for(self._database, row, needed, row.outage or batch.paused_for, has_queued=has_queued)


def _all_deleted(row: AnyRow) -> list[JobState]:
    return [state for state in _RETRIED if not getattr(row, state)]


def _entries_after(batch_id: str, after: int, limit: int) -> list[sa.ColumnElement[bool]]:
    return [entries.c.batch_id == batch_id, entries.c.number.between(after + 1, after + limit)]


def _metadata(row: AnyRow) -> dict[str, JsonValue]:
    metadata: dict[str, JsonValue] = row.options.metadata if row.own_metadata is None else row.own_metadata
    return metadata


def _entry(row: AnyRow) -> Entry:
    if row.state is None:
        return Entry(
            row.number, row.source, row.path, row.skipped, row.job_id, None, None, None, 0, None, [], {}
        )
    return Entry(
        number=row.number,
        source=row.source,
        path=row.path,
        skipped=row.skipped,
        job_id=row.job_id,
        state=row.state,
        duration=duration_of(row),
        language=row.language,
        warnings=len(row.warnings),
        error=failure_of(row),
        exports=exports_of(row) if row.own_exports is None else row.own_exports,
        metadata=_metadata(row),
    )
