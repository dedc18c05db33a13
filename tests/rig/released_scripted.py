"""This is the scripted worker for release 0.1.0, on whose source it is run. It hears the same words."""

import ctypes
import signal
import sys

from stenopool.window import Phrase, Piece, Reading
from stenopool_cli.logs import configure_logs
from stenopool_cli.work import join_fleet

from stenopool.job import ROLES
from stenopool.settings import read_settings
from tests.rig.scripted_batches import BatchRunner, words_of


class ReleasedEngine:
    batch_size, replicas, slots, device, hung = 4, 1, 1, "scripted", False

    def __init__(self, seconds, batch_log):
        self._seconds, self._runner = float(seconds), BatchRunner(batch_log)

    def check(self, options):
        pass

    def encode(self, clips):
        pass

    def vote(self, clips):
        return "en"

    def read(self, requests):
        while self.hung:
            ctypes.CDLL(None).sleep(3600)
        self._runner.run(self._seconds, len(requests))
        return [
            Reading([Phrase([Piece(*word)], r.language, -0.1, 0.01, 1.2, 0.0) for word in words_of(r.clip)])
            for r in requests
        ]


if __name__ == "__main__":
    engine = ReleasedEngine(*sys.argv[1:])
    signal.signal(signal.SIGUSR2, lambda *_: setattr(engine, "hung", True))
    configure_logs()
    join_fleet(read_settings(), ROLES, "scripted", lambda settings, model: engine)
