"""This module serves the health probes and the metrics on their own port, as soon as a process starts."""

import socket
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, REGISTRY, generate_latest

from stenopool.errors import StenopoolError
from stenopool.settings import Settings


class Probes:
    """A process starts live but not ready. Liveness ignores the database, so an outage restarts nothing."""

    def __init__(self, settings: Settings) -> None:
        self.live: Callable[[], bool] = lambda: True
        self.ready: Callable[[], bool] = lambda: False
        self.metrics = REGISTRY
        if settings.metrics_port:
            server = ThreadingHTTPServer(("", 0), _Handler, bind_and_activate=False)
            server.socket.close()
            server.socket = listen(settings.metrics_host, settings.metrics_port)
            server.probes = self  # type: ignore[attr-defined]
            threading.Thread(target=server.serve_forever, name="probes", daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    timeout = 30

    def do_GET(self) -> None:
        probes: Probes = self.server.probes  # type: ignore[attr-defined]
        path = self.path.partition("?")[0]
        if path == "/metrics":
            self._reply(200, generate_latest(probes.metrics))
        elif check := {"/healthz": probes.live, "/readyz": probes.ready}.get(path):
            self._reply(*(200, b"ok\n") if check() else (503, b"no\n"))
        else:
            self._reply(404, b"Try /healthz, /readyz or /metrics.\n")

    def _reply(self, status: int, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", CONTENT_TYPE_PLAIN_0_0_4)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Log nothing, since a line for each probe would drown the log."""


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        message = f"Cannot listen on {host} port {port}: {error.strerror}"
        raise StenopoolError("cannot_listen", message) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
