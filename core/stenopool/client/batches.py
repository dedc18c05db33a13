"""This module holds the methods of `client.batches`."""

import json
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from math import inf
from pathlib import Path
from typing import Any, BinaryIO

from pydantic_core import to_jsonable_python

from stenopool.batch import Batch, BatchFailed, BatchList, Entry, EntryList
from stenopool.client.connection import Connection
from stenopool.client.requests import as_fields, as_form, idempotency_header, path_of, rewindable, spooled
from stenopool.errors import Conflict, StenopoolError, printable
from stenopool.files import replacing
from stenopool.formats.segment_table import TableFormat
from stenopool.job import ACTIVE, JobState
from stenopool.options import JobOptions

_POLL_SECONDS = 1


class Batches:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def submit(
        self,
        prefix: str | None = None,
        options: JobOptions | None = None,
        *,
        sources: Iterable[str | Mapping[str, Any]] | None = None,
        manifest: os.PathLike[str] | str | BinaryIO | None = None,
        columns: Mapping[str, str] | None = None,
        idempotency_key: str | None = None,
        **fields: Any,
    ) -> Batch:
        """Submit a prefix, sources or a manifest. `fields` are options, `include`, `exclude` and `redo`."""
        if [prefix, sources, manifest].count(None) != 2:
            raise StenopoolError("invalid_batch", "Give one of a prefix, sources and a manifest.")
        given, headers = as_fields(options, fields), idempotency_header(idempotency_key)
        given |= (
            {"column": [f"{heading}={meaning}" for heading, meaning in columns.items()]} if columns else {}
        )
        send = partial(self._connection.fetch, Batch, "POST", "batches", headers=headers)
        if prefix is not None:
            return send(json=given | {"prefix": prefix})
        # Sources go as a manifest too, which may be far longer than a JSON body.
        with rewindable(manifest) if manifest else spooled(_lines(sources or ()), "sources") as (file, name):
            return send(data=as_form(given), files={"file": (printable(name), file)})

    def wait(
        self,
        batch: Batch | str,
        *,
        on_progress: Callable[[Batch], object] | None = None,
        timeout: float | None = None,
    ) -> Batch:
        """Return the batch once all its jobs succeed, or raise BatchFailed. A timeout does not cancel it."""
        deadline = inf if timeout is None else time.monotonic() + timeout
        while True:
            now = self.get(batch)
            if on_progress:
                on_progress(now)
            if now.state == "succeeded":
                return now
            if now.state not in ACTIVE:
                raise BatchFailed(now)
            if time.monotonic() >= deadline:
                raise TimeoutError(f"The batch has not ended after {timeout} s.")
            time.sleep(_POLL_SECONDS)

    def get(self, batch: Batch | str) -> Batch:
        return self._connection.fetch(Batch, "GET", path_of("batches", batch))

    def list(self, *, state: JobState | None = None, watch: str | None = None) -> Iterator[Batch]:
        """Yield the batches, or those that a watch has made, newest first."""
        for page in self._connection.pages(BatchList, "batches", state=state, watch=watch):
            yield from page.data

    def entries(self, batch: Batch | str, *, after: int = 0) -> Iterator[Entry]:
        """Yield the outcome of each object or row, starting after the entry with the number `after`."""
        for page in self._connection.pages(EntryList, path_of("batches", batch, "/entries"), cursor=after):
            yield from page.data

    def report(self, batch: Batch | str, to: os.PathLike[str] | str | None = None) -> str:
        """Return the entries as CSV, and also save that if `to` names a file."""
        reply = self._connection.send("GET", path_of("batches", batch, "/report"))
        if to is not None:
            Path(to).write_bytes(reply.content)
        return reply.content.decode("utf-8-sig")

    def transcripts(
        self,
        batch: Batch | str,
        to: os.PathLike[str] | str,
        format: TableFormat | None = None,
        *,
        partial: bool = False,
    ) -> Path:
        """Save the batch's segments as one table, in the format of the file's extension unless one is given.

        A batch that has not ended needs `partial`.
        """
        if not partial and self.get(batch).state in ACTIVE:
            raise Conflict("batch_not_finished", "The batch has not ended. Wait, or ask for a partial table.")
        params = {"format": format or ("parquet" if Path(to).suffix.lower() == ".parquet" else "jsonl")}
        with replacing(Path(to)) as file:
            self._connection.download(path_of("batches", batch, "/transcripts"), params, file)
        return Path(to)

    def cancel(self, batch: Batch | str) -> Batch:
        return self._connection.fetch(Batch, "POST", path_of("batches", batch, "/cancel"))

    def retry(self, batch: Batch | str) -> Batch:
        """Retry the jobs that failed, or go on with a cancelled batch."""
        self._connection.send("POST", path_of("batches", batch, "/retry"), done_before=409)
        return self.get(batch)

    def delete(self, batch: Batch | str) -> None:
        self._connection.send("DELETE", path_of("batches", batch), done_before=404)


def _lines(sources: Iterable[str | Mapping[str, Any]]) -> Iterator[bytes]:
    for entry in [sources] if isinstance(sources, str) else sources:
        row = {"source": entry} if isinstance(entry, str) else dict(entry)
        yield json.dumps(to_jsonable_python(row)).encode() + b"\n"
