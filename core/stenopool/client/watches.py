"""This module holds the methods of `client.watches`."""

from collections.abc import Iterator
from typing import Any

from stenopool.client.connection import Connection
from stenopool.client.requests import as_fields, idempotency_header, path_of
from stenopool.options import JobOptions
from stenopool.watch import Watch, WatchList


class Watches:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def add(
        self,
        prefix: str,
        options: JobOptions | None = None,
        *,
        idempotency_key: str | None = None,
        **fields: Any,
    ) -> Watch:
        """Watch a prefix. `fields` are `every_seconds` and whatever a batch takes."""
        body, headers = as_fields(options, fields) | {"prefix": prefix}, idempotency_header(idempotency_key)
        return self._connection.fetch(Watch, "POST", "watches", json=body, headers=headers)

    def get(self, watch: Watch | str) -> Watch:
        return self._connection.fetch(Watch, "GET", path_of("watches", watch))

    def list(self) -> Iterator[Watch]:
        """Yield the watches, newest first."""
        for page in self._connection.pages(WatchList, "watches"):
            yield from page.data

    def delete(self, watch: Watch | str) -> None:
        self._connection.send("DELETE", path_of("watches", watch), done_before=404)
