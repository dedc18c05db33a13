"""This web server on loopback is the origin of sources and the receiver of webhooks."""

import select
import threading
from collections import defaultdict
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from standardwebhooks.webhooks import Webhook

from rig.servers import eventually


class ReceivedRequest(NamedTuple):
    target: str
    headers: dict
    body: bytes

    def verified(self, secret):
        return Webhook(secret).verify(self.body, self.headers)


class WebServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, host="127.0.0.1", tls=None):
        super().__init__((host, 0), _Handler)
        self.url = f"http{'s' * bool(tls)}://{host}:{self.server_port}"
        self.socket = tls.wrap_socket(self.socket, server_side=True) if tls else self.socket
        self.received, self.closing = defaultdict(list), threading.Event()
        self.replies, self.open_requests = {}, set()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def serve(self, path, *replies):
        """Answer at this path with the replies in turn, and repeat the last.

        Each is a status, a body, an address to redirect to, or a function.
        """
        self.replies[path] = list(replies)
        return self.url + path

    def drip(self, path):
        """Answer with a byte every second, without end. `open_requests` counts who still listens."""

        def reply(handler):
            handler.send_response(200)
            handler.end_headers()
            self._stall(handler, b"x")

        return self.serve(path, reply)

    def hang(self, path):
        return self.serve(path, lambda handler: self._stall(handler, b""))

    def _stall(self, handler, each_second):
        self.open_requests.add(handler)
        try:
            while not self.closing.is_set() and not select.select([handler.connection], [], [], 1)[0]:
                handler.wfile.write(each_second)
        finally:
            self.open_requests.remove(handler)

    def wait_for_requests(self, path, times=1):
        return eventually(lambda: len(self.received[path]) >= times and self.received[path])


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, body = self.path.partition("?")[0], self.rfile.read(int(self.headers["content-length"] or 0))
        self.server.received[path].append(ReceivedRequest(self.path, dict(self.headers), body))
        self.body = body
        replies = self.server.replies.get(path, [404])
        reply = replies.pop(0) if replies[1:] else replies[0]
        with suppress(OSError):
            reply(self) if callable(reply) else self._send(reply)

    do_POST = do_GET

    def _send(self, reply):
        body = reply if isinstance(reply, bytes) else b""
        self.send_response({bytes: 200, str: 302}.get(type(reply), reply))
        self.send_header("Content-Length", len(body))
        if isinstance(reply, str):
            self.send_header("Location", reply)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
