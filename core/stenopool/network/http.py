"""This module makes requests to users' URLs. Every connection passes the address guard and has a deadline."""

import base64
import socket
import ssl
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from math import inf
from typing import Any
from urllib.request import getproxies, proxy_bypass

import httpcore
import httpx

from stenopool.errors import Forbidden, StenopoolError
from stenopool.network.addresses import check_address, host_of

_CONNECT_SECONDS = 10
_SILENCE_SECONDS = 60
_CHECK_FOR_CANCEL_SECONDS = 0.5
_CONNECTION_ERRORS = (
    httpcore.NetworkError,
    httpcore.TimeoutException,
    httpcore.ProtocolError,
    httpcore.ProxyError,
    OSError,
)
_ssl_context = cache(httpx.create_ssl_context)


class Unreachable(Exception):
    """A user's server failed. The failure may be permanent, so it counts as one of the step's attempts."""


class DeadlineExceeded(Unreachable):
    """The whole exchange has taken too long, even if bytes kept coming."""


class Cancelled(Exception):
    """The reply is no longer wanted."""


@dataclass(frozen=True)
class _Limits:
    deadline: float
    cancel: threading.Event | None

    def timeout(self, at_most: float) -> float:
        """Return the timeout for the next socket call. Raise if the deadline has passed, or on a cancel."""
        if self.cancel and self.cancel.is_set():
            raise Cancelled
        if (left := self.deadline - time.monotonic()) <= 0:
            raise httpcore.TimeoutException
        return min(left, at_most)


class HttpClient:
    """A client makes the requests of one download or one webhook, which share a deadline.

    It uses no proxy, since a proxy would hide from the guard which address is reached.
    """

    max_redirects = 5

    def __init__(
        self, allow_hosts: Sequence[str], seconds: float, cancel: threading.Event | None = None
    ) -> None:
        self._limits = _Limits(time.monotonic() + seconds, cancel)
        self._backend = _GuardedBackend(allow_hosts, self._limits)
        self._seconds = seconds

    @contextmanager
    def request(
        self, method: str, url: str, headers: Mapping[str, str], content: bytes | None = None
    ) -> Iterator[httpcore.Response]:
        host, address = host_of(url), parse_url(url)
        own = {"Host": address.netloc.decode(), "User-Agent": "Stenopool"}
        if address.userinfo:
            login = f"{address.username}:{address.password}".encode()
            own["Authorization"] = f"Basic {base64.b64encode(login).decode()}"
        target = httpcore.URL(
            scheme=address.raw_scheme, host=address.raw_host, port=address.port, target=address.raw_path
        )
        sent = [*own.items(), *headers.items()]
        try:
            with (
                self._pool(address) as pool,
                pool.stream(method, target, headers=sent, content=content) as reply,
            ):
                yield reply
        except _CONNECTION_ERRORS as error:
            if time.monotonic() >= self._limits.deadline:
                raise DeadlineExceeded(f"{host} took more than {self._seconds:g} s.") from None
            # A protocol error quotes what was received, which is not for the job's owner to read.
            is_garbled = isinstance(error, httpcore.ProtocolError)
            cause = "its reply was cut short or is not HTTP" if is_garbled else error
            raise Unreachable(f"The connection to {host} failed: {cause}.") from None

    def _pool(self, address: httpx.URL) -> httpcore.ConnectionPool:
        return httpcore.ConnectionPool(_ssl_context(), network_backend=self._backend)


class LocalHttpClient(HttpClient):
    """The client for local runs, which may reach any address and uses the user's own proxy."""

    max_redirects = 10

    def __init__(self) -> None:
        super().__init__(["0.0.0.0/0", "::/0"], seconds=inf)

    def _pool(self, address: httpx.URL) -> httpcore.ConnectionPool:
        proxy = None
        if (url := getproxies().get(address.scheme)) and not proxy_bypass(address.netloc.decode()):
            parsed = httpx.Proxy(url if "://" in url else f"http://{url}")
            proxy = httpcore.Proxy(str(parsed.url), auth=parsed.raw_auth)
        return httpcore.ConnectionPool(ssl.create_default_context(), proxy, network_backend=self._backend)


def parse_url(url: str, relative_to: str = "") -> httpx.URL:
    try:
        return httpx.URL(relative_to).join(url) if relative_to else httpx.URL(url)
    except (httpx.InvalidURL, ValueError):
        message = "The address, or one that it redirects to, is malformed."
        raise StenopoolError("invalid_url", message) from None


class _GuardedBackend(httpcore.SyncBackend):
    def __init__(self, allow_hosts: Sequence[str], limits: _Limits) -> None:
        self._allow_hosts, self._limits = allow_hosts, limits

    def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[httpcore.SOCKET_OPTION] | None = None,
    ) -> httpcore.NetworkStream:
        """Resolve the host once and connect to the checked IP address, which defeats DNS rebinding."""
        errors: list[Exception] = []
        for *_, (number, *_) in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM):
            try:
                check_address(host, str(number), self._allow_hosts)
                stream = super().connect_tcp(str(number), port, self._limits.timeout(_CONNECT_SECONDS))
                return _DeadlineStream(stream, self._limits)
            except (Forbidden, httpcore.ConnectError, httpcore.ConnectTimeout) as error:
                errors.append(error)
        raise min(errors, key=lambda error: isinstance(error, Forbidden))


class _DeadlineStream(httpcore.NetworkStream):
    """A stream with an overall deadline, since a slow server could outlast any timeout per read."""

    def __init__(self, stream: httpcore.NetworkStream, limits: _Limits) -> None:
        self._stream, self._limits = stream, limits

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        silent_until = time.monotonic() + _SILENCE_SECONDS
        while True:
            try:
                return self._stream.read(max_bytes, self._limits.timeout(_CHECK_FOR_CANCEL_SECONDS))
            except httpcore.ReadTimeout:
                if time.monotonic() >= silent_until:
                    raise

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._stream.write(buffer, self._limits.timeout(_SILENCE_SECONDS))

    def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore.NetworkStream:
        secured = self._stream.start_tls(ssl_context, server_hostname, self._limits.timeout(_CONNECT_SECONDS))
        return _DeadlineStream(secured, self._limits)

    def close(self) -> None:
        self._stream.close()

    def get_extra_info(self, info: str) -> Any:
        return self._stream.get_extra_info(info)
