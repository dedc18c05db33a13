"""This module sends a body that may be too large to hold in memory."""

from collections.abc import Iterator, Mapping
from itertools import chain, islice

from fastapi import Response
from fastapi.responses import StreamingResponse


def chunked_response(chunks: Iterator[bytes], media_type: str, headers: Mapping[str, str]) -> Response:
    """Send a body of one chunk whole, and stream a longer one.

    An early error still gets its status. A later one breaks the connection, so no part passes for the whole.
    """
    first = list(islice(chunks, 2))
    if len(first) < 2:
        return Response(b"".join(first), media_type=media_type, headers=headers)
    return StreamingResponse(chain(first, chunks), media_type=media_type, headers=headers)
