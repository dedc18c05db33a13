"""This module reads batches for users. Nothing here reads more rows for a larger batch."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import Any

import sqlalchemy as sa
from pydantic import JsonValue

from stenopool.batch import Batch, Entry
from stenopool.ids import not_found
from stenopool.job import ACTIVE, JobState
from stenopool.ledger.batches.counts import progress_weight
from stenopool.ledger.batches.locking import BATCH_FIELDS, LockedBatch
from stenopool.ledger.database import AnyRow, Database
from stenopool.ledger.edits.stored_revision import StoredRevision
from stenopool.ledger.queries.missing_workers import missing_worker, worker_columns
from stenopool.ledger.queries.progress import duration_of, exports_of, failure_of, warnings_of
from stenopool.ledger.schema import IS_DELETED, IS_RUNNING, batches, entries, jobs
from stenopool.ledger.stored_options import check_level_is_known, columns
from stenopool.pipeline.step_kinds import Role, kinds_after_transcript
from stenopool.transcript import Transcript, joined_text

# Prepare stays a bounded distance ahead, so few jobs run at once.
_RUNNING = sa.select(*jobs.c["batch_id", "size", "progress"]).where(
    IS_RUNNING, jobs.c.batch_id.in_(sa.bindparam("ids", expanding=True))
)
_ENTRIES = (
    sa.select(
        *entries.c["number", "source", "path", "skipped", "job_id", "own_metadata", "own_exports"],
        *columns(jobs, "state", "language", "warnings", "error_code", "error_message", "options"),
        *jobs.c["prepared", "expected_samples", "export_path", "further_exports"],
    )
    .outerjoin(jobs, jobs.c.id == entries.c.job_id)
    .order_by(entries.c.number)
)
_OF_TRANSCRIPT = jobs.c["name", "model", "revision", "feature_level"]
_ENTRIES_AT_ONCE = 500


class BatchQueries:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._all = sa.select(
            *columns(batches, *BATCH_FIELDS, "feature_level"),
            *worker_columns(database, batches),
            database.clock.label("now"),
        ).order_by(batches.c.id.desc())

    def batch(self, batch_id: str, scope: str | None = None) -> Batch:
        if found := self._read(self._all.where(batches.c.id == batch_id), scope):
            return found[0]
        raise not_found("batch", batch_id)

    def page(
        self, limit: int, before: str | None = None, scope: str | None = None, state: JobState | None = None
    ) -> list[Batch]:
        """Return batches, newest first."""
        query = self._all.where(~IS_DELETED).limit(limit)
        if before:
            query = query.where(batches.c.id < before)
        return self._read(query.where(batches.c.state == state) if state else query, scope)

    def entries(self, batch_id: str, after: int, limit: int) -> list[Entry]:
        """Return a batch's entries in the order of its listing."""
        page = _ENTRIES.where(*_entries_after(batch_id, after, limit))
        with self._database.reading() as sql:
            return list(map(_entry, sql.execute(page)))

    def transcripts(self, batch_id: str) -> Iterator[Transcript]:
        """Yield the text of each entry whose job has succeeded, in the order of the listing.

        Only one transcript is in memory at a time, and no connection is held between two.
        """
        for after in count(0, _ENTRIES_AT_ONCE):
            page = _ENTRIES.add_columns(*_OF_TRANSCRIPT).where(
                *_entries_after(batch_id, after, _ENTRIES_AT_ONCE)
            )
            with self._database.reading() as sql:
                rows = sql.execute(page).all()
            yield from (self._transcript(row) for row in rows if row.state == "succeeded")
            if len(rows) < _ENTRIES_AT_ONCE:
                return

    def _transcript(self, row: AnyRow) -> Transcript:
        check_level_is_known(row)
        with self._database.reading() as sql:
            found = StoredRevision(sql, row.job_id, row.revision, row.options.single_segment).shown_segments()
        text = Transcript(joined_text(found), row.language, duration_of(row) or 0, found, warnings_of(row))
        of_job = {name: getattr(row, name) for name in ("job_id", "source", "name", "model", "revision")}
        return replace(text, metadata=_metadata(row), **of_job)

    def _read(self, query: sa.Select[*tuple[Any, ...]], scope: str | None) -> list[Batch]:
        under_way: defaultdict[str, float] = defaultdict(float)
        with self._database.reading() as sql:
            rows = sql.execute(query.where(batches.c.tenant == scope) if scope else query).all()
            if running := [row.id for row in rows if row.state == "running"]:
                for batch_id, size, progress in sql.execute(_RUNNING, {"ids": running}):
                    under_way[batch_id] += progress_weight(size) * progress
        found = [(LockedBatch(*row[: len(BATCH_FIELDS)]), row) for row in rows]
        return [b.view(row.now, under_way[b.id], _waiting_for(b, row)) for b, row in found if not b.deleted]


def _waiting_for(batch: LockedBatch, row: AnyRow) -> str | None:
    if batch.state not in ACTIVE:
        return None
    needed: list[Role] = ["prepare"] if batch.bulk_action else ["transcribe", "prepare"]
    needed += [kind.role for kind in kinds_after_transcript(batch.options)]
    return missing_worker(row, needed) or batch.paused_for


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
