"""This engine serves load and fault tests of the ledger. `python -m rig.scripted` is its worker.

Its words are a digest of the window's audio, so a window that is lost, doubled or mixed up shows in the text.
"""

import argparse
import ctypes
import hashlib
import json
import os
import resource
import signal
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from stenopool.job import ROLES
from stenopool.ledger.jobs import commits, locking
from stenopool.pipeline.results import TimedWord
from stenopool.settings import read_settings
from stenopool_cli.console.logs import configure_logs
from stenopool_cli.processes.worker import run_fleet_worker
from stenopool_worker.engines.interface import EngineBroken, EngineResult, OutOfMemory


class BatchRunner:
    """It takes the time of one inference batch after another, as a GPU does, and logs each to a file."""

    def __init__(self, batch_log):
        self._batch_log, self._unwritten, self._busy = batch_log, "", threading.Lock()

    def run(self, seconds, windows):
        with self._busy:
            self._log(started=time.time(), seconds=seconds, windows=windows, process=os.getpid())
            time.sleep(seconds)

    def _log(self, **batch):
        if self._batch_log:
            self._unwritten += json.dumps(batch) + "\n"
            with suppress(OSError):  # On a full disk the lines wait for the next batch.
                with Path(self._batch_log).open("a") as batch_log:
                    batch_log.write(self._unwritten)
                self._unwritten = ""


def words_of(window):
    """Return the fields of a word for each stretch of speech. Its text is a digest of the window's audio."""
    digest = hashlib.sha256(window.audio.tobytes()).digest()
    return [
        (f" W{hashlib.sha256(digest + bytes([number])).hexdigest()[:8]}.", [number], start, end, 0.9)
        for number, (start, end) in enumerate(window.speech_seconds)
    ]


@dataclass
class ScriptedEngine:
    """A job's metadata may ask for a fault: `crash`, `hang` or `break`."""

    batch_seconds: float = 0
    window_seconds: float = 0
    inference_batch_size: int = 4
    replicas: int = 1
    threads: int = 1
    max_windows: int = 1000  # A larger batch runs out of memory.
    batch_log: str | None = None  # A file that gets a line for each batch.
    device: str = "scripted"
    hung: bool = False

    def __post_init__(self):
        self._runner = BatchRunner(self.batch_log)

    def check_options(self, options):
        pass

    def encode(self, windows):
        if len(windows) > self.max_windows:
            raise OutOfMemory("CUDA failed with error out of memory")

    def detect_language(self, windows):
        return "en"

    def transcribe(self, requests):
        faults = {request.options.metadata.get("fault") for request in requests}
        if "crash" in faults:
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            ctypes.string_at(0)
        if "break" in faults:
            raise EngineBroken("CUDA failed with error an illegal memory access was encountered")
        while self.hung or "hang" in faults:
            ctypes.CDLL(None).sleep(3600)
        self._runner.run(self.batch_seconds + self.window_seconds * len(requests), len(requests))
        return [_result(request) for request in requests]


class BilingualEngine(ScriptedEngine):
    """In a job whose metadata has `bilingual`, it hears Spanish in half of the windows."""

    languages = frozenset({"en", "es"})

    def language_votes(self, windows):
        return Counter(en=1)

    def language_doubts(self, requests, results):
        return [[(0, one.window.seconds)] if "bilingual" in one.options.metadata else [] for one in requests]

    def language_of(self, window, expected, allowed):
        return "es" if expected and hashlib.sha256(window.audio.tobytes()).digest()[0] % 2 else "en"


def logged_batches(batch_log):
    return [json.loads(line) for line in batch_log.read_text().splitlines()] if batch_log.exists() else []


def _result(request):
    words = [TimedWord(*word) for word in words_of(request.window)]
    return EngineResult([words], covered=request.window.speech_seconds)


def _without_fencing(tx, claims):
    jobs = locking.lock_jobs(tx, (claim.job.id for claim in claims))
    return jobs, [claim for claim in claims if claim.job.id in jobs]


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--role", action="append")
    parser.add_argument("--no-fencing", action="store_true", help="To show that the tests can fail.")
    parser.add_argument("--bilingual", action="store_true")
    for name, kind in {"batch_seconds": float, "window_seconds": float, "batch_log": str}.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=kind)
    for name in ("inference-batch-size", "threads", "max-windows"):
        parser.add_argument(f"--{name}", type=int)
    given = {name: value for name, value in vars(parser.parse_args()).items() if value is not None}
    if given.pop("no_fencing"):
        commits.lock_claimed_jobs = _without_fencing
    kind = BilingualEngine if given.pop("bilingual") else ScriptedEngine
    roles, engine = given.pop("role", ROLES), kind(**given)
    signal.signal(signal.SIGUSR2, lambda *_: setattr(engine, "hung", True))
    configure_logs()
    run_fleet_worker(read_settings(), roles, "scripted", lambda settings, model: engine)


if __name__ == "__main__":
    main()
