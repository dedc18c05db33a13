"""This module sends server-sent events.

FastAPI's generator routes do not fit, because our routes choose a status after reading the first events.
"""

from collections.abc import AsyncIterator

from fastapi.sse import EventSourceResponse, format_sse_event
from pydantic_core import to_json

KEEP_ALIVE = format_sse_event(comment="keep-alive")
MEDIA_TYPE = EventSourceResponse.media_type


def encode_event(data: object, name: str | None = None, event_id: str | None = None) -> bytes:
    # The dashboard's parser expects the id on the first line, and FastAPI would put it last.
    id_line = f"id: {event_id}\n".encode() if event_id else b""
    return id_line + format_sse_event(data_str=to_json(data).decode(), event=name)


def event_stream(events: AsyncIterator[bytes]) -> EventSourceResponse:
    return EventSourceResponse(events, headers={"Cache-Control": "no-store", "X-Accel-Buffering": "no"})
