"""This module sends requests to a server. It raises refusals as errors, and retries transient failures."""

import random
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import Any, BinaryIO, Protocol, TypeVar

import httpx
from httpx_sse import ServerSentEvent, connect_sse
from pydantic import TypeAdapter, ValidationError

from stenopool.errors import Conflict, StenopoolError, Unavailable

_RETRYABLE_STATUSES = (408, 429, 502, 503, 504)
_ERRORS = {kind.status: kind for kind in StenopoolError.__subclasses__() if "status" in vars(kind)}
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.2, 5
_PAGE = 100
_RANGE_BYTES = 8 * 2**20
_PREPARING_SECONDS = 600


class _Page(Protocol):
    @property
    def next_cursor(self) -> str | None: ...


T = TypeVar("T")
Page = TypeVar("Page", bound=_Page)
_adapter = cache(TypeAdapter)


def read(shape: type[T], text: str | bytes) -> T:
    """Parse a reply, passing over the fields that a later server may add."""
    try:
        value: T = _adapter(shape).validate_json(text, extra="ignore")  # type: ignore[arg-type]
    except ValidationError:
        raise StenopoolError("invalid_reply", "The reply is not Stenopool's. Check the address.") from None
    return value


class Backoff:
    """Exponential backoff, which gives up when an outage has lasted for `seconds`.

    The limit counts from the first failure, so a long upload or a long stream still gets its retries.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self.reset()

    def reset(self) -> None:
        self._since: float | None = None
        self._pause = _FIRST_PAUSE_SECONDS

    def pause_or_raise(self, error: StenopoolError, at_least: float = 0) -> None:
        self._since = self._since or time.monotonic()
        left = self._since + self._seconds - time.monotonic()
        if left <= 0:
            raise error from None
        time.sleep(min(max(self._pause * random.uniform(0.5, 1), at_least), left))
        self._pause = min(2 * self._pause, _LONGEST_PAUSE_SECONDS)


class Connection:
    def __init__(self, url: str, api_key: str | None, timeout: float, retry_seconds: float) -> None:
        key = (api_key or "").strip()
        if not key.isascii() or not key.isprintable():
            raise StenopoolError("invalid_api_key", "The key has characters that no key can have.")
        self.timeout, self.retry_seconds = timeout, retry_seconds
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._http = httpx.Client(base_url=_base_url(url), headers=headers, timeout=timeout)

    def close(self) -> None:
        self._http.close()

    def send(
        self, method: str, path: str, *, done_before: int | None = None, **arguments: Any
    ) -> httpx.Response:
        """Send a request that is safe to repeat.

        If a retry gets the status `done_before`, an earlier try succeeded and only its reply was lost.
        """
        backoff, repeat = Backoff(self.retry_seconds), False
        while True:
            try:
                reply = self._http.request(method, path, **arguments)
            except httpx.TransportError as error:
                backoff.pause_or_raise(self._unreachable(error))
            else:
                if reply.is_success or (repeat and reply.status_code == done_before):
                    return reply
                _pause_or_raise(reply, backoff)
            repeat = True

    def fetch(self, shape: type[T], method: str, path: str, **arguments: Any) -> T:
        return read(shape, self.send(method, path, **arguments).content)

    def pages(self, shape: type[Page], path: str, **query: Any) -> Iterator[Page]:
        query = {"limit": _PAGE} | query
        params = {name: value for name, value in query.items() if value is not None}
        while True:
            yield (page := self.fetch(shape, "GET", path, params=params))
            if not page.next_cursor:
                return
            params["cursor"] = page.next_cursor

    def ranges(self, path: str) -> Iterator[bytes]:
        """Yield a file in ranges, so that a retry repeats little. Wait while the server prepares the file."""
        offset, size, backoff = 0, 1, Backoff(max(self.retry_seconds, _PREPARING_SECONDS))
        while offset < size:
            reply = self.send("GET", path, headers={"Range": f"bytes={offset}-{offset + _RANGE_BYTES - 1}"})
            if reply.status_code == 202:
                not_ready = Unavailable("audio_not_ready", "No worker has prepared the audio yet.")
                backoff.pause_or_raise(not_ready)
                continue
            whole = int(reply.headers.get("content-range", "").rpartition("/")[2] or len(reply.content))
            if offset and whole != size:
                raise Conflict("audio_changed", "The recording was redacted meanwhile. Fetch it again.")
            offset, size = offset + len(reply.content), whole
            yield reply.content

    def download(self, path: str, params: Mapping[str, str], file: BinaryIO) -> None:
        """Write a streamed reply to an empty file, and begin again if it breaks off."""
        backoff = Backoff(self.retry_seconds)
        while True:
            try:
                with self._http.stream("GET", path, params=params) as reply:
                    if reply.is_success:
                        file.writelines(reply.iter_bytes())
                        return
                    reply.read()
                _pause_or_raise(reply, backoff)
            except httpx.TransportError as error:
                backoff.pause_or_raise(self._unreachable(error))
                file.seek(0)
                file.truncate()

    def events(self, path: str, params: dict[str, int], deadline: float) -> Iterator[ServerSentEvent]:
        """Yield each server-sent event until the deadline, and resume the stream after any break."""
        backoff = Backoff(self.retry_seconds)
        headers: dict[str, str] = {}
        while (left := deadline - time.monotonic()) > 0:
            cause = Unavailable("server_unavailable", "The stream of events keeps breaking off.")
            timeout = min(self.timeout, left)
            try:
                with connect_sse(
                    self._http, "GET", path, params=params, headers=headers, timeout=timeout
                ) as stream:
                    if not stream.response.is_success:
                        stream.response.read()
                        _pause_or_raise(stream.response, backoff)
                        continue
                    for event in stream.iter_sse():
                        backoff.reset()
                        if event.data:  # A keep-alive arrives as an event with no data.
                            headers["Last-Event-ID"] = event.id
                            yield event
                        if time.monotonic() > deadline:
                            return
            except httpx.TransportError as error:
                cause = self._unreachable(error)
            if time.monotonic() < deadline:
                backoff.pause_or_raise(cause)

    def _unreachable(self, error: httpx.TransportError) -> Unavailable:
        where = self._http.base_url.netloc.decode()
        return Unavailable("server_unavailable", f"{where} does not answer: {error or type(error).__name__}")


def _base_url(url: str) -> httpx.URL:
    """Read an address as people type it: perhaps with no scheme, or with the /v1 that OpenAI wants."""
    typed = url.strip().rstrip("/").removesuffix("/v1")
    with suppress(httpx.InvalidURL):
        base = httpx.URL(f"{typed}/v1/" if "://" in typed else f"http://{typed}/v1/")
        if base.scheme in ("http", "https") and base.host:
            return base
    raise StenopoolError("invalid_server", "A server's address looks like http://host:8000.")


def error_of(reply: httpx.Response) -> StenopoolError:
    status = reply.status_code
    kind = Unavailable if status in _RETRYABLE_STATUSES else _ERRORS.get(status, StenopoolError)
    try:
        problem = reply.json()["error"]
        return kind(problem["code"], problem["message"], problem["param"])
    except (ValueError, KeyError, TypeError):  # The reply is not ours, but perhaps a proxy's error page.
        return kind("invalid_reply", f"The server answered {reply.status_code} {reply.reason_phrase}.")


def _pause_or_raise(reply: httpx.Response, backoff: Backoff) -> None:
    if not isinstance(error := error_of(reply), Unavailable):
        raise error
    asked = reply.headers.get("retry-after", "")
    backoff.pause_or_raise(error, at_least=int(asked) if asked.isdecimal() else 0)
