"""Measure what an edit and a read cost on a transcript of 10 hours, with no revisions and with 1,000."""

import random
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median

from fastapi.testclient import TestClient

from benchmarks.contenders import hardware, print_table
from rig.manual_worker import ManualWorker
from rig.servers import Postgres
from rig.written import finished_job
from stenopool.ledger import Ledger
from stenopool.ledger.schema import metadata
from stenopool.settings import Settings
from stenopool.storage import open_storage
from stenopool_api.app import create_app
from stenopool_migrations import migrate

_SEGMENTS, _WORDS, _REVISIONS, _ROUNDS = 3600, 26, 1000, 7  # A segment for each 10 s.
_VOCABULARY = [f"word{number}" for number in range(5000)]

Edit = dict[str, object]


def _text(choice: random.Random) -> str:
    return " ".join(choice.choices(_VOCABULARY, k=_WORDS))


_EDITS: dict[str, Callable[[random.Random], Edit]] = {
    "set_text": lambda c: {"segment": c.randint(1, _SEGMENTS), "text": _text(c)},
    "set_speaker": lambda c: {"segment": c.randint(1, _SEGMENTS), "speaker": "B"},
    "replace": lambda c: {"find": c.choice(_VOCABULARY), "with": c.choice(_VOCABULARY)},
    "rename_speaker": lambda c: {"speaker": "Ada", "name": "Ada"},
    "redact": lambda c: {"start": (start := 10 * c.randrange(_SEGMENTS) + 2), "end": start + 1},
}


def measure(settings: Settings) -> dict[str, list[float]]:
    """Return the median seconds of each request with no revisions and with many, taken in turns."""
    choice, seconds = random.Random(0), defaultdict(lambda: ([], []))
    with closing(Ledger(settings)) as ledger:
        migrate(ledger.database)
        api = TestClient(create_app(settings, ledger, open_storage(settings)), "http://127.0.0.1")
        lines = [_text(choice) for _ in range(_SEGMENTS)]
        untouched, fresh, edited = jobs = [finished_job(ManualWorker(ledger), *lines) for _ in range(3)]
        revisions = dict.fromkeys(jobs, 0)

        def send(job_id: str, op: str, fields: Edit) -> None:
            body = {"revision": revisions[job_id], "edits": [{"op": op} | fields]}
            revisions[job_id] = (
                api.post(f"/v1/jobs/{job_id}/edits", json=body).raise_for_status().json()["revision"]
            )

        def timed(name: str, side: int, call: Callable[[], object]) -> None:
            started = time.perf_counter()
            call()
            seconds[name][side].append(time.perf_counter() - started)

        for job_id in (fresh, edited):
            send(job_id, "set_speaker", {"segment": 1, "speaker": "Ada"})
        for op in choice.choices(list(_EDITS), [70, 20, 4, 2, 4], k=_REVISIONS - 1):
            send(edited, op, _EDITS[op](choice))
        if not ledger.database.is_sqlite:  # Autovacuum would have done this by now.
            with ledger.database.writing() as tx:
                tx.sql.exec_driver_sql(f"ANALYZE {', '.join(metadata.tables)}")
        for _ in range(_ROUNDS):
            for side, job_id in enumerate((untouched, edited)):
                timed("read", side, partial(api.get, f"/v1/jobs/{job_id}/transcript"))
            for op, make in _EDITS.items():
                for side, job_id in enumerate((fresh, edited)):
                    timed(op, side, partial(send, job_id, op, make(choice)))
            for side, job_id in enumerate((fresh, edited)):
                timed("revert", side, partial(send, job_id, "revert", {"revision": revisions[job_id] - 5}))
    return {name: [median(side) for side in sides] for name, sides in seconds.items()}


def main() -> None:
    print(f"{_SEGMENTS * _WORDS:,} words, on {hardware()}.\n")
    with tempfile.TemporaryDirectory() as home, Postgres(durable=True) as postgres:
        urls = {"SQLite": None, "Postgres": postgres.new_database()}
        rows = [
            [database, name, f"{1000 * none:.0f}", f"{1000 * many:.0f}", f"{many / none:.2f}"]
            for database, url in urls.items()
            for name, (none, many) in measure(Settings(home=Path(home), database_url=url)).items()
        ]
    print_table(["Database", "Request", "Milliseconds", f"After {_REVISIONS:,} revisions", "Ratio"], rows)


if __name__ == "__main__":
    main()
