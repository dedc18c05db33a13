"""This module puts a network between a worker and our servers on loopback, which a test can cut."""

import select
import socket
import socketserver
import threading
from contextlib import ExitStack, contextmanager, suppress


class Network(ExitStack):
    """A process with `environment` reaches the fleet's servers only through this."""

    def __init__(self, fleet):
        super().__init__()
        servers = {"postgres": fleet.postgres, "redis": fleet.redis, "s3": fleet.s3}
        self._links = {name: self.enter_context(_Link(server.port)) for name, server in servers.items()}
        self.environment = {
            variable: url.replace(f":{servers[name].port}", f":{self._links[name].server_address[1]}")
            for name, variable, url in [
                ("postgres", "STENOPOOL_DATABASE_URL", fleet.settings["database_url"]),
                ("redis", "STENOPOOL_REDIS_URL", fleet.redis.url),
                ("s3", "AWS_ENDPOINT_URL", fleet.s3.url),
            ]
        }

    @contextmanager
    def cut(self, *services, resets=False):
        """Let nothing pass, and tell neither side. What was sent arrives late or, with `resets`, never."""
        links = [self._links[name] for name in services]
        for link in links:
            link.resets = resets
            link.is_up.clear()
        try:
            yield
        finally:
            for link in links:
                link.is_up.set()


class _Link(socketserver.ThreadingTCPServer):
    daemon_threads, request_queue_size = True, 64

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.port_behind, self.is_up, self.resets = port, threading.Event(), False
        self.is_up.set()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Connection(socketserver.BaseRequestHandler):
    def handle(self):
        link, front = self.server, self.request
        with suppress(OSError), socket.create_connection(("127.0.0.1", link.port_behind)) as back:
            for side in (front, back):
                side.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                side = select.select([front, back], [], [])[0][0]
                was_cut = not link.is_up.is_set()
                link.is_up.wait()
                if (was_cut and link.resets) or not (data := side.recv(2**16)):
                    return
                (back if side is front else front).sendall(data)
