"""This proxy stands before one of our servers on loopback, and breaks connections as a network would."""

import select
import socket
import socketserver
import threading
from contextlib import suppress


class FaultyProxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, api):
        super().__init__(("127.0.0.1", 0), _Link)
        self.url, self.port_behind = f"http://127.0.0.1:{self.server_address[1]}", api.base_url.port
        self.lose_replies = 0  # So many requests reach the server, but their replies are lost.
        self.cut_after = None  # Bytes that a connection may bring back.
        self.breaks = 0
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Link(socketserver.BaseRequestHandler):
    def handle(self):
        proxy, front = self.server, self.request
        room = proxy.cut_after or 2**62
        with suppress(OSError), socket.create_connection(("127.0.0.1", proxy.port_behind)) as back:
            while data := (side := select.select([front, back], [], [])[0][0]).recv(2**16):
                if side is front:
                    back.sendall(data)
                    continue
                if proxy.lose_replies:
                    proxy.lose_replies, room = proxy.lose_replies - 1, 0
                front.sendall(data[:room])
                if (room := room - len(data)) < 0:
                    proxy.breaks += 1
                    return
