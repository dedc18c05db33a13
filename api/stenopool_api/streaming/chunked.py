"""This module sends a body that may be too large to hold in memory."""

from collections.abc import Iterator, Mapping
from itertools import chain, islice

from fastapi import Response
from fastapi.responses import StreamingResponse


def chunked_response(chunks: Iterator[bytes], media_type: str, headers: Mapping[str, str]) -> Response:
    """Send a body of one chunk whole, and stream a longer one.

    An error in the first two chunks gets its HTTP status. A later error breaks the connection.
    """
    first = list(islice(chunks, 2))
    if len(first) < 2:
        return Response(b"".join(first), media_type=media_type, headers=headers)
    return StreamingResponse(chain(first, chunks), media_type=media_type, headers=headers)
