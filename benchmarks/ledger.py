"""What a claim and a commit cost on Postgres, with a small backlog and a large one."""

import argparse
import time
from statistics import median

import psycopg

from benchmarks.contenders import hardware, print_table
from stenopool.ledger import Ledger
from stenopool.ledger.schema import jobs, steps
from stenopool.settings import Settings
from stenopool.window import Phrase, Piece, Reading
from stenopool_migrations import migrate
from tests.rig.desk import Desk
from tests.rig.servers import Postgres

_BATCH = 32
_BACKLOGS = (10_000, 1_000_000)
# As in read speech: 75 words in 4 segments.
_WORDS = [Piece(" harbour", [1000, 2000], n / 8, (n + 1) / 8, 0.9876) for n in range(75)]
_READING = Reading(
    [Phrase(_WORDS[first : first + 19], "en", -0.1, 0.01, 1.4, 0) for first in range(0, 75, 19)]
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, default=100)
    given = parser.parse_args()
    print(f"One client and Postgres on {hardware()}. Medians of {given.batches} batches of {_BATCH}.\n")
    rows = []
    with Postgres(durable=True) as postgres:
        for jobs_in_batch in (1, _BATCH):
            desks = [_backlog(postgres.new_database(), size, jobs_in_batch) for size in _BACKLOGS]
            interleaved = [[_round_trip(desk) for desk in desks] for _ in range(given.batches)]
            costs = [median(own) for own in zip(*interleaved, strict=True)]
            for size, cost in zip(_BACKLOGS, costs, strict=True):
                figures = [f"{1000 * cost:.1f}", f"{cost / costs[0]:.2f}", f"{_BATCH / cost:.0f}"]
                rows.append([jobs_in_batch, f"{size:,}", *figures])
    print_table(
        ["Jobs in a batch", "Waiting steps", "Claim and commit, ms", "Ratio", "Windows a second"], rows
    )


def _backlog(url: str, size: int, jobs_in_batch: int) -> Desk:
    """One job is prepared through the ledger, and copied by SQL, which is far quicker."""
    desk, windows = Desk(Ledger(Settings(database_url=url))), 100
    migrate(desk.ledger.database)
    desk.prepared(windows)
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
    return desk


def _round_trip(desk: Desk) -> float:
    started = time.perf_counter()
    claims = desk.claim(limit=_BATCH)
    committed = desk.ledger.commits.add_readings([(claim, _READING) for claim in claims])
    return (time.perf_counter() - started) * _BATCH / committed.accepted


if __name__ == "__main__":
    main()
