"""This module downloads a recording from the web, for a worker and for the command alike."""

from collections.abc import Generator

from stenopool.errors import StenopoolError
from stenopool.network.addresses import redacted
from stenopool.network.http import DeadlineExceeded, HttpClient, Unreachable, parse_url
from stenopool.storage.sources import check_size

_HEADERS = {"Accept": "*/*", "Accept-Encoding": "identity"}
_REDIRECTS = (301, 302, 303, 307, 308)
_CODES = {401: "source_forbidden", 403: "source_forbidden", 404: "source_not_found", 410: "source_not_found"}


def download(client: HttpClient, url: str, max_bytes: int) -> Generator[bytes]:
    """Yield the bytes at the address, following redirects.

    A transient failure raises Unreachable, and a permanent one raises StenopoolError.
    """
    shown = redacted(url)
    try:
        for _ in range(1 + client.max_redirects):
            with client.request("GET", url, _HEADERS) as reply:
                headers = {name.lower(): value.decode(errors="replace") for name, value in reply.headers}
                if reply.status in _REDIRECTS and b"location" in headers:
                    # Credentials in the URL follow only a relative redirect, so never reach another host.
                    url = str(parse_url(headers[b"location"], relative_to=url))
                    continue
                _check_status(shown, reply.status)
                check_size(int(headers.get(b"content-length", 0)), max_bytes)
                size = 0
                for chunk in reply.iter_stream():
                    size += len(chunk)
                    check_size(size, max_bytes)
                    yield chunk
                return
    except DeadlineExceeded as error:
        raise StenopoolError("source_too_slow", f"{error} The limit is STENOPOOL_FETCH_SECONDS.") from None
    raise StenopoolError("too_many_redirects", f"{shown} redirects more than {client.max_redirects} times.")


def _check_status(shown: str, status: int) -> None:
    message = f"{shown} answers with status {status}."
    if status in (408, 429) or status >= 500:
        raise Unreachable(message)
    if status != 200:
        hint = " A presigned address may have expired." if status == 403 else ""
        raise StenopoolError(_CODES.get(status, "invalid_source"), message + hint)
