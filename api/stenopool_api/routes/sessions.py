"""This module serves a job's session, by polling or as a stream of events."""

import re
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, suppress
from typing import Annotated

from fastapi import APIRouter, Header, Query, Response
from pydantic import TypeAdapter

from stenopool.errors import Unavailable
from stenopool.events import EVENT_ID_PATTERN, Event, EventCursor
from stenopool.formats.stream import in_chunks, with_lists
from stenopool.formats.tables import segment_json
from stenopool.job import Session
from stenopool_api.backend import BackendDep
from stenopool_api.routes.jobs import JobId
from stenopool_api.streaming.chunked import chunked_response
from stenopool_api.streaming.sse import KEEP_ALIVE, MEDIA_TYPE, encode_event, event_stream

router = APIRouter(prefix="/jobs/{job_id}", tags=["sessions"])

_SESSION = TypeAdapter(Session)
_After = Annotated[int, Query(ge=0, lt=10**9, description="The id of the last segment that you have.")]


@router.get("/session", response_model=Session, responses={304: {"description": "Nothing is new."}})
def read_session(
    backend: BackendDep,
    job_id: JobId,
    after: _After = 0,
    limit: Annotated[int | None, Query(ge=1, lt=10**9, description="Page size. Unset: no limit.")] = None,
    if_none_match: Annotated[str, Header()] = "",
) -> Response:
    """Get the job's progress, and its segments after the cursor."""
    known = re.findall('"([^"]*)"', if_none_match)
    tag, found = backend.ledger.sessions.read_unless(job_id, after, known, limit)
    headers = {"ETag": f'W/"{tag}"', "Cache-Control": "private, no-cache"}
    if found is None:
        return Response(status_code=304, headers=headers)
    head = _SESSION.dump_json(found.session).decode()
    parts = with_lists(head, {'"segments":[]': map(segment_json, found.segments)})
    return chunked_response(in_chunks(parts), "application/json", headers)


@router.get(
    "/events",
    response_class=Response,
    responses={
        200: {"content": {MEDIA_TYPE: {}}},
        204: {"description": "Last-Event-ID is that of the final event, so a browser stops reconnecting."},
    },
)
async def stream_events(
    backend: BackendDep,
    job_id: JobId,
    after: _After = 0,
    last_event_id: Annotated[str, Header(pattern=EVENT_ID_PATTERN)] = "",
) -> Response:
    """Stream the events progress, language, window_start, window_end, segment, warning and, last, done."""
    cursor = EventCursor.parse(last_event_id) if last_event_id else EventCursor(segment=after)
    rest = backend.watcher.follow(job_id, cursor)
    first = await anext(rest)  # Read before the status is sent, since there may be no such job.
    if first and first[-1].name == "done" and first[-1].id == last_event_id:
        return Response(status_code=204)
    return event_stream(_messages(first, rest))


async def _messages(first: list[Event], rest: AsyncGenerator[list[Event]]) -> AsyncIterator[bytes]:
    with suppress(Unavailable):  # A client reconnects when its stream ends without `done`.
        async with aclosing(rest):
            yield _encoded(first)
            async for events in rest:
                yield _encoded(events)


def _encoded(events: list[Event]) -> bytes:
    return b"".join(encode_event(event.data, event.name, event.id) for event in events) or KEEP_ALIVE
