"""Measure what a claim and a commit cost on Postgres, with a small backlog and a large one."""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from statistics import median

import psycopg

from benchmarks.contenders import hardware, print_table
from rig.manual_worker import ManualWorker
from rig.servers import Postgres
from stenopool.ledger import Ledger
from stenopool.ledger.schema import jobs, steps
from stenopool.pipeline.results import Phrase, TimedWord, WindowResult
from stenopool.settings import Settings
from stenopool_migrations import migrate

_BATCH = 32
_BACKLOGS = (10_000, 1_000_000)
# As in read speech: 75 words in 4 segments.
_WORDS = [TimedWord(" harbour", [1000, 2000], n / 8, (n + 1) / 8, 0.9876) for n in range(75)]
_RESULT = WindowResult(
    [Phrase(_WORDS[first : first + 19], "en", -0.1, 0.01, 1.4, 0) for first in range(0, 75, 19)]
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, default=100)
    parser.add_argument("--clients", type=int, default=3, help="Processes that work at once for the rate.")
    given = parser.parse_args()
    print(f"Postgres and its clients on {hardware()}; {given.batches} batches of {_BATCH} a client.\n")
    rows = []
    with Postgres(durable=True) as postgres:
        for jobs_in_batch in (1, _BATCH):
            urls = [_backlog(postgres.new_database(), size, jobs_in_batch) for size in _BACKLOGS]
            workers = list(map(_manual_worker, urls))
            interleaved = [
                [_batch_seconds(manual_worker) for manual_worker in workers] for _ in range(given.batches)
            ]
            small, large = (median(own) for own in zip(*interleaved, strict=True))
            costs = [f"{1000 * small:.1f}", f"{1000 * large:.1f}", f"{large / small:.2f}"]
            rates = [_BATCH / large, _rate(urls[-1], given.clients, given.batches)]
            rows.append([jobs_in_batch, *costs, *map(round, rates)])
    header = ["Jobs in a batch", *(f"Median ms, {size:,} waiting" for size in _BACKLOGS), "Ratio"]
    print_table([*header, "Windows a second, 1 client", f"With {given.clients} clients"], rows)


def _manual_worker(url: str) -> ManualWorker:
    return ManualWorker(Ledger(Settings(database_url=url)))


def _rate(url: str, clients: int, batches: int) -> float:
    with ProcessPoolExecutor(clients) as pool:
        starts, windows, ends = zip(*pool.map(_client, [url] * clients, [batches] * clients), strict=True)
    return sum(windows) / (max(ends) - min(starts))


def _client(url: str, batches: int) -> tuple[float, int, float]:
    manual_worker = _manual_worker(url)
    return time.monotonic(), sum(_round_trip(manual_worker) for _ in range(batches)), time.monotonic()


def _backlog(url: str, size: int, jobs_in_batch: int) -> str:
    """One job is prepared through the ledger, and copied by SQL, which is far quicker."""
    manual_worker, windows = _manual_worker(url), 100
    migrate(manual_worker.ledger.database)
    manual_worker.prepared(windows)
    turn = f"turn + n * {windows}" if jobs_in_batch == 1 else "turn"
    changed = {jobs: {"id": "id || n"}, steps: {"id": "n * 1000 + id", "job_id": "job_id || n", "turn": turn}}
    with psycopg.connect(url, autocommit=True) as database:
        for table, changes in changed.items():
            names = [f'"{column.name}"' for column in table.c]
            values = [changes.get(name.strip('"'), name) for name in names]
            database.execute(
                f"INSERT INTO {table} ({', '.join(names)}) SELECT {', '.join(values)} "
                f"FROM generate_series(1, {size // windows - 1}) AS n, {table} ORDER BY n"
            )
        database.execute("SELECT setval('steps_id_seq', max(id)) FROM steps")
        database.execute("ANALYZE")
        database.execute("CHECKPOINT")
    return url


def _round_trip(manual_worker: ManualWorker) -> int:
    """Claim and commit an inference batch, and return its size, which may be a little under the limit."""
    return manual_worker.ledger.commits.add_results(
        [(claim, _RESULT) for claim in manual_worker.claim(limit=_BATCH)]
    ).accepted


def _batch_seconds(manual_worker: ManualWorker) -> float:
    started, windows = time.perf_counter(), _round_trip(manual_worker)
    return (time.perf_counter() - started) * _BATCH / windows


if __name__ == "__main__":
    main()
