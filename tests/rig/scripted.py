"""This engine serves load and fault tests of the ledger. `python -m tests.rig.scripted` is its worker.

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
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from stenopool.job import ROLES
from stenopool.ledger.jobs import commits, locking
from stenopool.pipeline.results import TimedWord
from stenopool.settings import read_settings
from stenopool_cli.console.logs import configure_logs
from stenopool_cli.processes.worker import run_fleet_worker
from stenopool_worker.engines.interface import EngineBroken, EngineResult, OutOfMemory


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
    _unwritten: str = ""
    _busy: threading.Lock = field(default_factory=threading.Lock)  # A GPU does one batch at a time.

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
        with self._busy:
            started, seconds = time.time(), self.batch_seconds + self.window_seconds * len(requests)
            self._log_batch(started=started, seconds=seconds, windows=len(requests), process=os.getpid())
            time.sleep(seconds)
        return [_result(request) for request in requests]

    def _log_batch(self, **batch):
        if self.batch_log:
            self._unwritten += json.dumps(batch) + "\n"
            with suppress(OSError):  # On a full disk the lines wait for the next batch.
                with Path(self.batch_log).open("a") as batch_log:
                    batch_log.write(self._unwritten)
                self._unwritten = ""


def logged_batches(batch_log):
    return [json.loads(line) for line in batch_log.read_text().splitlines()] if batch_log.exists() else []


def _result(request):
    digest = hashlib.sha256(request.window.audio.tobytes()).digest()
    words = [
        TimedWord(f" W{hashlib.sha256(digest + bytes([number])).hexdigest()[:8]}.", [number], start, end, 0.9)
        for number, (start, end) in enumerate(request.window.speech_seconds)
    ]
    return EngineResult([words], covered=request.window.speech_seconds)


def _without_fencing(tx, claims):
    jobs = locking.lock_jobs(tx, (claim.job.id for claim in claims))
    return jobs, [claim for claim in claims if claim.job.id in jobs]


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--role", action="append")
    parser.add_argument("--no-fencing", action="store_true", help="To show that the tests can fail.")
    for name, kind in {"batch_seconds": float, "window_seconds": float, "batch_log": str}.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=kind)
    for name in ("inference-batch-size", "threads", "max-windows"):
        parser.add_argument(f"--{name}", type=int)
    given = {name: value for name, value in vars(parser.parse_args()).items() if value is not None}
    if given.pop("no_fencing"):
        commits.lock_claimed_jobs = _without_fencing
    roles, engine = given.pop("role", ROLES), ScriptedEngine(**given)
    signal.signal(signal.SIGUSR2, lambda *_: setattr(engine, "hung", True))
    configure_logs()
    run_fleet_worker(read_settings(), roles, "scripted", lambda settings, model: engine)


if __name__ == "__main__":
    main()
