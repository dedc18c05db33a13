"""Measure what watching costs when nothing is new: in a folder, and under a prefix on a fleet."""

import argparse
import os
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import psycopg

from benchmarks.contenders import hardware, print_table
from rig import media
from rig.processes import COMMAND, Process, environment
from rig.servers import DUMMY_CREDENTIALS, Postgres, eventually, free_port
from stenopool.ids import new_id
from stenopool.ledger import Ledger
from stenopool.ledger.batches.lifecycle import BatchSubmission
from stenopool.options import JobOptions
from stenopool.selection import Selection
from stenopool.settings import Settings
from stenopool.storage import open_storage
from stenopool_cli.console.logs import configure_logs
from stenopool_migrations import migrate
from stenopool_worker.runtime.worker import Worker

_FILES, _IDLE_SECONDS = 10_000, 60
_OBJECTS = (10_000, 100_000)
_DUE = "SELECT 1 FROM steps WHERE kind ~ '^(look|list)' AND state = 'waiting' AND ready_at <= now()"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("places", nargs="+", choices=["folder", "prefix"])
    places = parser.parse_args().places
    configure_logs()
    print(f"On {hardware()}.\n")
    with tempfile.TemporaryDirectory() as folder:
        if "folder" in places:
            print(
                f"An idle watcher with {_FILES:,} files done takes {_idle_share(Path(folder)):.2%} of a core."
            )
        if "prefix" in places:
            with Postgres() as postgres:
                rows = [_looks(postgres.new_database(), Path(folder), count) for count in _OBJECTS]
            first, second = "First look and its batches", "Second look"
            print_table(["Objects", f"{first}, kB written", f"{second}, kB written", "s", "Peak MB"], rows)


def _idle_share(folder: Path) -> float:
    """The recordings are a moment of silence each, so that they are soon done."""
    clip = media.write(folder / "clip.wav", media.silence(0.05)).read_bytes()
    for number in range(_FILES):
        (path := folder / f"in/{number // 500}/{number}.wav").parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(clip)
    command = [*COMMAND, "transcribe", "in", "-o", "out", "--model", "tiny", "--watch", "--settle", 0]
    with Process(command, environment(home=folder / "home"), folder, folder) as watcher:
        eventually(lambda: time.sleep(2) or sum(1 for _ in folder.glob("out/*/*.txt")) == _FILES, 1800)
        time.sleep(10)
        before = sum(watcher.cpu_times()[:2])
        time.sleep(_IDLE_SECONDS)
        return (sum(watcher.cpu_times()[:2]) - before) / _IDLE_SECONDS


def _looks(url: str, folder: Path, count: int) -> list[str]:
    """The listing comes from memory, since it costs the same with any watcher."""

    def list_page(prefix: str, cursor: str, size: int) -> tuple[list[tuple[str, int, str]], str | None]:
        numbers = range(int(cursor or 0), count)[:size]
        following = str(numbers.stop) if numbers.stop < count else None
        return [(f"{prefix}{n:07}.wav", 9000, f"{n:032x}") for n in numbers], following

    def look() -> tuple[float, float, float]:
        (before,) = database.execute("SELECT pg_current_wal_insert_lsn()").fetchone()
        database.execute("UPDATE steps SET ready_at = now() WHERE kind ^@ 'look'")
        Path("/proc/self/clear_refs").write_text("5")  # This resets the peak of memory.
        started = time.perf_counter()
        while database.execute(_DUE).fetchone():
            for queue in ("stenopool.look", "stenopool.list"):
                worker.drain_queue(queue)
        (written,) = database.execute("SELECT pg_current_wal_insert_lsn() - %s", [before]).fetchone()
        peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
        return written / 1000, time.perf_counter() - started, int(peak) / 1000

    os.environ.update(DUMMY_CREDENTIALS, AWS_ENDPOINT_URL=f"http://127.0.0.1:{free_port()}")
    ledger = Ledger(settings := Settings(database_url=url, home=folder, source_buckets=["calls"]))
    migrate(ledger.database)
    worker = Worker(settings, ledger, open_storage(settings), ["prepare", "deliver"], "base", None)
    watch = BatchSubmission(
        new_id("watch"), "admin", "calls", "s3://calls/", "base", JobOptions(), Selection()
    )
    ledger.watches.create(watch, 3600)
    with (
        psycopg.connect(url, autocommit=True) as database,
        patch("stenopool.storage.user_buckets.list_page", list_page),
    ):
        first = look()
        assert database.execute("SELECT count(*) FROM jobs").fetchone() == (count,)
        database.execute("VACUUM ANALYZE")
        written, seconds, peak = look()
        assert database.execute("SELECT count(*) FROM jobs").fetchone() == (count,)
    return [f"{count:,}", f"{first[0]:,.0f}", f"{written:,.1f}", f"{seconds:.1f}", f"{peak:.0f}"]


if __name__ == "__main__":
    main()
