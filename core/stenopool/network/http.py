"""Requests to addresses that users give. Every connection passes the address guard, and has a deadline."""

import base64
import socket
import ssl
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import httpcore
import httpx

from stenopool.errors import Forbidden, StenopoolError
from stenopool.network.addresses import check_address, host_of

_CONNECT_SECONDS = 10
_SILENCE_SECONDS = 60
_TROUBLES = (
    httpcore.NetworkError,
    httpcore.TimeoutException,
    httpcore.ProtocolError,
    OSError,
)
_trusted = cache(httpx.create_ssl_context)


class Unreachable(Exception):
    """x"""


class DeadlineExceeded(Unreachable):
    """The whole exchange has taken too long, however lively it was."""


class HttpClient:
    """One exchange, redirects included. It uses no proxy, which would hide the address that is reached."""

    def __init__(self, allow_hosts: Sequence[str], seconds: float) -> None:
        self._backend = _Guarded(allow_hosts, time.monotonic() + seconds)
        self._seconds = seconds

    @contextmanager
    def request(
        self, method: str, url: str, headers: Mapping[str, str], content: bytes | None = None
    ) -> Iterator[httpcore.Response]:
        host, address = host_of(url), parse(url)
        own = {"Host": address.netloc.decode(), "User-Agent": "Stenopool"}
        if address.userinfo:
            login = f"{address.username}:{address.password}".encode()
            own["Authorization"] = f"Basic {base64.b64encode(login).decode()}"
        target = httpcore.URL(
            scheme=address.raw_scheme, host=address.raw_host, port=address.port, target=address.raw_path
        )
        try:
            with (
                httpcore.ConnectionPool(_trusted(), network_backend=self._backend) as pool,
                pool.stream(
                    method, target, headers=[*own.items(), *headers.items()], content=content
                ) as reply,
            ):
                yield reply
        except _TROUBLES as error:
            if time.monotonic() >= self._backend.deadline:
                raise DeadlineExceeded(f"{host} took more than {self._seconds:g} s.") from None
            # A protocol error quotes what was received, which is not for the job's owner to read.
            cause = (
                "its reply was cut short or is not HTTP"
                if isinstance(error, httpcore.ProtocolError)
                else error
            )
            raise Unreachable(f"The connection to {host} failed: {cause}.") from None


def parse(url: str, relative_to: str = "") -> httpx.URL:
    try:
        return httpx.URL(relative_to).join(url) if relative_to else httpx.URL(url)
    except (httpx.InvalidURL, ValueError):
        raise StenopoolError(
            "invalid_url", "The address, or one that it redirects to, is malformed."
        ) from None


class _Guarded(httpcore.SyncBackend):
    def __init__(self, allow_hosts: Sequence[str], deadline: float) -> None:
        self._allow_hosts, self.deadline = allow_hosts, deadline

    def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[httpcore.SOCKET_OPTION] | None = None,
    ) -> httpcore.NetworkStream:
        """The name is looked up once and the number is dialled, so DNS cannot answer twice in two ways."""
        troubles: list[Exception] = []
        for *_, (number, *_) in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM):
            try:
                check_address(host, str(number), self._allow_hosts)
                stream = super().connect_tcp(str(number), port, _left(self.deadline, _CONNECT_SECONDS))
                return _Hurried(stream, self.deadline)
            except (Forbidden, httpcore.ConnectError, httpcore.ConnectTimeout) as trouble:
                troubles.append(trouble)
        raise min(troubles, key=lambda trouble: isinstance(trouble, Forbidden))


class _Hurried(httpcore.NetworkStream):
    """A timeout for each read would let a server that drips bytes hold the thread for ever."""

    def __init__(self, stream: httpcore.NetworkStream, deadline: float) -> None:
        self._stream, self._deadline = stream, deadline

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self._stream.read(max_bytes, _left(self._deadline, _SILENCE_SECONDS))

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._stream.write(buffer, _left(self._deadline, _SILENCE_SECONDS))

    def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore.NetworkStream:
        secured = self._stream.start_tls(
            ssl_context, server_hostname, _left(self._deadline, _CONNECT_SECONDS)
        )
        return _Hurried(secured, self._deadline)

    def close(self) -> None:
        self._stream.close()

    def get_extra_info(self, info: str) -> Any:
        return self._stream.get_extra_info(info)


def _left(deadline: float, at_most: float) -> float:
    if (left := deadline - time.monotonic()) <= 0:
        raise httpcore.TimeoutException
    return min(left, at_most)
