"""Server-sent events on the wire."""

from collections.abc import AsyncIterator

from fastapi.responses import StreamingResponse
from pydantic_core import to_json

KEEP_ALIVE = b": keep-alive\n\n"
MEDIA_TYPE = "text/event-stream"


def message(data: object, **fields: str) -> bytes:
    """JSON has no raw line break, so users' text cannot start a field."""
    head = "".join(f"{name}: {value}\n" for name, value in fields.items())
    return b"%sdata: %s\n\n" % (head.encode(), to_json(data))


def event_stream(messages: AsyncIterator[bytes]) -> StreamingResponse:
    unbuffered = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(messages, media_type=MEDIA_TYPE, headers=unbuffered)
