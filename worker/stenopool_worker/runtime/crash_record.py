"""This module tells a worker that crashed from one whose machine was lost.

A process keeps a file locked while it runs, and a fatal signal writes its traceback there. The next process
on the machine reads the files that are no longer locked. A machine that is preempted leaves no such evidence.
"""

import faulthandler
import re
import secrets
import socket
from contextlib import suppress
from pathlib import Path

import structlog
from filelock import FileLock, Timeout

from stenopool.errors import Unavailable
from stenopool.ledger import Ledger
from stenopool.settings import Settings
from stenopool_worker.metrics import record_job_failures

log = structlog.get_logger()


class CrashRecord:
    def __init__(self, settings: Settings) -> None:
        self._folder = settings.home.expanduser() / "running" / socket.gethostname()
        self._path = self._folder / f"{secrets.token_hex(4)}.log"
        self._lock = FileLock(self._path.with_suffix(".lock"))

    def report_earlier_crashes(self, ledger: Ledger) -> None:
        """Count an attempt for the steps of each of this machine's processes that has crashed."""
        for path in self._folder.glob("*.log"):
            with suppress(Timeout, OSError, Unavailable), FileLock(path.with_suffix(".lock"), blocking=False):
                _report(ledger, path.read_text())
                path.unlink()
                path.with_suffix(".lock").unlink()

    def begin(self, worker_ids: list[str]) -> None:
        """Keep the record of this process's workers, for as long as this object lives."""
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
            self._file = self._path.open("w")
            print(_oom_kills(), *worker_ids, file=self._file, flush=True)
            faulthandler.enable(self._file)
        except OSError as error:
            log.warning(
                "crashes_not_recorded", message=f"STENOPOOL_HOME cannot be written: {error.strerror}."
            )


def _report(ledger: Ledger, record: str) -> None:
    header, _, traceback = record.partition("\n")
    oom_kills, *worker_ids = header.split() or ["0"]
    if fatal := re.search("Fatal Python error: (.*)", traceback):
        how = f"crashed ({fatal[1]})"
        log.error("worker_had_crashed", workers=worker_ids, traceback=traceback)
    elif _oom_kills() > int(oom_kills):
        how = "was killed, on a machine that had run out of memory"
    else:
        return
    for worker_id in worker_ids:
        record_job_failures(ledger.leases.record_crash(worker_id, how).failures)


def _oom_kills() -> int:
    """Return how many processes the kernel has killed for their memory. Only Linux tells."""
    with suppress(OSError):
        if found := re.search(r"^oom_kill (\d+)", Path("/proc/vmstat").read_text(), re.MULTILINE):
            return int(found[1])
    return 0
