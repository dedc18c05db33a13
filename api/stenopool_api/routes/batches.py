"""This module has the routes that read, cancel, retry and delete batches."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Query
from fastapi.responses import StreamingResponse

from stenopool.batch import Batch, BatchList, Entry, EntryList
from stenopool.errors import Unavailable
from stenopool.exporter import Exporter
from stenopool.formats.segment_table import MEDIA_TYPES, TableFormat, table
from stenopool.formats.tables import spreadsheet_safe
from stenopool.ids import check_id, id_pattern
from stenopool.job import ACTIVE, JobState
from stenopool.storage import delete_job_objects
from stenopool.storage.keys import manifest_folder
from stenopool_api.auth.identity import CallerDep
from stenopool_api.backend import Backend, BackendDep
from stenopool_api.routes.paging import AnyBatchId, Limit, paged

router = APIRouter(prefix="/batches", tags=["batches"])

_REPORT_PAGE = 1000
_REPORT = (
    *("source", "state", "skipped", "job_id", "duration", "language", "warnings"),
    *("error_code", "error_message", "exports", "metadata"),
)


def _own_batch(backend: BackendDep, caller: CallerDep, batch_id: str) -> Batch:
    return backend.ledger.batch_queries.batch(check_id("batch", batch_id), caller.scope)


_Own = Annotated[Batch, Depends(_own_batch)]


@router.get("")
def list_batches(
    backend: BackendDep,
    caller: CallerDep,
    limit: Limit = 50,
    cursor: AnyBatchId = None,
    state: JobState | None = None,
    watch: Annotated[str | None, Query(pattern=id_pattern("watch"), description="Only this watch's.")] = None,
) -> BatchList:
    """List the batches, newest first."""
    return BatchList(
        *paged(backend.ledger.batch_queries.page(limit + 1, cursor, caller.scope, state, watch), limit)
    )


@router.get("/{batch_id}")
async def read_batch(batch: _Own) -> Batch:
    return batch


@router.get("/{batch_id}/entries")
def list_entries(
    backend: BackendDep, batch: _Own, limit: Limit = 50, cursor: Annotated[int, Query(ge=0, lt=10**9)] = 0
) -> EntryList:
    """List the outcome of each object or row, in listing order. An entry's number serves as a cursor."""
    found = backend.ledger.batch_queries.entries(batch.id, cursor, limit + 1)
    return EntryList(found[:limit], str(cursor + limit) if len(found) > limit else None)


@router.get(
    "/{batch_id}/report", response_class=StreamingResponse, responses={200: {"content": {"text/csv": {}}}}
)
def download_report(backend: BackendDep, batch: _Own) -> StreamingResponse:
    """Download all the entries as CSV."""
    headers = {"Content-Disposition": f'attachment; filename="{batch.id}.csv"'}
    return StreamingResponse(_report(backend, batch.id), media_type="text/csv", headers=headers)


@router.get(
    "/{batch_id}/transcripts",
    response_class=StreamingResponse,
    responses={200: {"content": {media_type: {} for media_type in MEDIA_TYPES.values()}}},
)
def download_transcripts(
    backend: BackendDep, batch: _Own, format: TableFormat = "jsonl"
) -> StreamingResponse:
    """Download one table with the latest segments of every entry whose job has succeeded."""
    rows = backend.ledger.batch_queries.table_rows(batch.id)
    columns = backend.ledger.batch_queries.table_columns(batch) if format == "parquet" else {}
    headers = {
        "Content-Disposition": f'attachment; filename="{batch.id}.{format}"',
        "Stenopool-Partial": str(batch.state in ACTIVE).lower(),
    }
    return StreamingResponse(table(format, rows, columns), media_type=MEDIA_TYPES[format], headers=headers)


@router.post("/{batch_id}/cancel")
def cancel_batch(backend: BackendDep, batch: _Own) -> Batch:
    """Stop the listing and every job that has not ended."""
    backend.ledger.batches.cancel(batch.id)
    _begin_bulk_action(backend, batch.id)
    return backend.ledger.batch_queries.batch(batch.id)


@router.post("/{batch_id}/retry")
def retry_batch(backend: BackendDep, batch: _Own) -> Batch:
    """Retry the jobs that failed, or go on with a cancelled batch."""
    backend.ledger.batches.retry(batch.id)
    _begin_bulk_action(backend, batch.id)
    return backend.ledger.batch_queries.batch(batch.id)


@router.delete("/{batch_id}", status_code=204)
def delete_batch(backend: BackendDep, batch: _Own) -> None:
    """Remove a batch that has ended, with its jobs and their transcripts. Sources and exports stay."""
    Exporter(backend.ledger, backend.storage).export_redactions(
        backend.ledger.exports.behind_redactions(batch.id)
    )
    backend.write_check.delete(partial(backend.ledger.batches.delete, batch.id))
    with suppress(Unavailable):  # Workers go on with the deletion, and collect what is left.
        backend.write_check.delete(partial(_begin_bulk_action, backend, batch.id))
        backend.storage.delete_folder(manifest_folder(batch.id))


def _begin_bulk_action(backend: Backend, batch_id: str) -> None:
    """Apply the pending action to the first page of jobs, which may be all. Workers do the rest."""
    for job_id in backend.ledger.batches.run_bulk_action(batch_id):
        delete_job_objects(backend.storage, job_id)


def _report(backend: Backend, batch_id: str) -> Iterator[str]:
    yield "\N{ZERO WIDTH NO-BREAK SPACE}" + _as_csv([_REPORT])  # Without the mark, Excel misreads UTF-8.
    after = 0
    while page := backend.ledger.batch_queries.entries(batch_id, after, _REPORT_PAGE):
        yield _as_csv(map(_cells, page))
        after = page[-1].number


def _cells(entry: Entry) -> list[object]:
    state = "skipped" if entry.skipped else entry.state or "deleted"
    error = (entry.error.code, entry.error.message) if entry.error else ("", "")
    metadata = json.dumps(entry.metadata, ensure_ascii=False) if entry.metadata else ""
    exports = " | ".join(entry.exports) if entry.state == "succeeded" else ""
    details = [entry.skipped, entry.job_id, entry.duration, entry.language, entry.warnings]
    return [entry.source, state, *details, *error, exports, metadata]


def _as_csv(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    cells = ([spreadsheet_safe(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(cells)
    return text.getvalue()
