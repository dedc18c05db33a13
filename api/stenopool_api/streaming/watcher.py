"""This module polls the ledger on behalf of all event streams, so that no stream holds a database connection.

Postgres' LISTEN would be quicker, but neither SQLite nor PgBouncer has it.
"""

import asyncio
from collections.abc import AsyncGenerator, Collection, Hashable
from contextlib import suppress
from typing import NamedTuple

import structlog

from stenopool.errors import NotFound, Unavailable
from stenopool.events import Ending, Event, EventCursor, Payload
from stenopool.job import Failure
from stenopool.ledger.queries.sessions import EventPage, Sessions

_POLL_SECONDS = 0.2
_DELETED = Ending("cancelled", Failure("job_deleted", "The job was deleted."))
_UNSEEN = object()

log = structlog.get_logger()


class _Reader(NamedTuple):
    job_id: str
    cursor: EventCursor
    version: Hashable


_Answer = tuple[Hashable, EventPage]


class JobWatcher:
    def __init__(self, sessions: Sessions, idle_seconds: float) -> None:
        self._sessions, self._idle_seconds = sessions, idle_seconds
        # Readers with the same job and cursor share one query.
        self._waiting: dict[_Reader, set[asyncio.Future[_Answer]]] = {}
        self._poller: asyncio.Task[None] | None = None
        self._closed = False

    def close(self) -> None:
        """End every stream, so that its reader resumes on another process."""
        self._closed = True

    async def follow(self, job_id: str, cursor: EventCursor) -> AsyncGenerator[list[Event]]:
        """Yield a job's events up to `done`. While the job is quiet, an empty list comes as a keep-alive."""
        version: Hashable = _UNSEEN
        # Events that report a state, such as progress, are sent only on a change.
        states: dict[str, Payload] = {}
        event_page = await asyncio.to_thread(self._sessions.event_page, job_id, cursor)
        while True:
            yield [event for event in event_page.events if states.get(event.name) != event.data]
            if event_page.cursor.done:
                return
            states |= {e.name: e.data for e in event_page.events if e.name not in EventCursor._fields}
            reader = _Reader(job_id, event_page.cursor, _UNSEEN if event_page.more else version)
            while not (answer := await self._answer(reader)):
                yield []
            version, event_page = answer

    async def _answer(self, reader: _Reader) -> _Answer | None:
        future: asyncio.Future[_Answer] = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(reader, set()).add(future)
        if not self._poller or self._poller.done():
            self._poller = asyncio.create_task(self._poll())
        try:
            await asyncio.wait([future], timeout=self._idle_seconds)
        finally:
            self._waiting[reader].remove(future)
            if not self._waiting[reader]:
                del self._waiting[reader]
        return future.result() if future.done() else None

    async def _poll(self) -> None:
        while self._waiting:
            await asyncio.sleep(_POLL_SECONDS)
            answers = {}
            try:
                answers = await asyncio.to_thread(self._read, list(self._waiting))
            except Unavailable:
                pass  # The readers keep waiting, and the next poll tries again.
            except Exception:
                log.exception("watch_failed")
            for reader, futures in self._waiting.items():
                for future in (future for future in futures if not future.done()):
                    if reader in answers:
                        future.set_result(answers[reader])
                    elif self._closed:
                        future.set_exception(Unavailable("server_stopping", "The server is stopping."))

    def _read(self, readers: Collection[_Reader]) -> dict[_Reader, _Answer]:
        """Read the new events of each reader whose job has changed.

        Versions are read first, so that a change between the two reads is seen next time.
        """
        if self._closed:
            return {}
        versions = self._sessions.versions({reader.job_id for reader in readers})
        return {
            reader: (versions.get(reader.job_id), self._event_page(reader))
            for reader in readers
            if reader.version != versions.get(reader.job_id)
        }

    def _event_page(self, reader: _Reader) -> EventPage:
        with suppress(NotFound):
            return self._sessions.event_page(reader.job_id, reader.cursor)
        last = reader.cursor.past("done")
        return EventPage([Event(str(last), "done", _DELETED)], last, more=False)
