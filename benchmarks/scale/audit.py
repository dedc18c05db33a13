"""Measure what the audit trail adds to a read of a transcript, and what a page of it costs as it grows."""

import time
from collections.abc import Callable
from contextlib import nullcontext
from statistics import median
from unittest.mock import patch

import psycopg
from fastapi.testclient import TestClient

from benchmarks.contenders import hardware, print_table
from rig import media
from rig.manual_worker import ManualWorker
from rig.servers import Postgres
from rig.written import finished_job
from stenopool.ledger import Ledger
from stenopool.settings import Settings
from stenopool.storage import open_storage
from stenopool_api.app import create_app
from stenopool_api.auth import audit_trail
from stenopool_migrations import migrate

_SIZES, _REQUESTS = (10_000, 10_000_000), 60
_FILL = """
    INSERT INTO audit (time, actor, tenant, action, job, address)
    SELECT now() - (%(size)s - n) * interval '1 s', 'key_' || mod(n, 50), 'team' || mod(n, 5),
           'transcript.read', 'job_' || lpad(to_hex(n / 100), 30, '0'), '192.0.2.1'
    FROM generate_series(1, %(size)s) AS n
"""
_PAGES = {
    "The newest": {},
    "Of one actor": {"actor": "key_5"},
    "Of one job": {"job": f"job_{7:030x}"},
    "Before an hour ago": {"before": time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(time.time() - 3600))},
}


def main() -> None:
    print(f"Postgres and the API on {hardware()}. Medians of {_REQUESTS} requests in turns.\n")
    with Postgres(durable=True) as postgres:
        (small, worker), (large, _) = (_server(postgres.new_database(), size) for size in _SIZES)
        reads = [[f"{minutes} min", *_read(small, worker, minutes)] for minutes in (1, 10, 60)]
        print_table(["Transcript", "ms, with no entry", "ms", "Ratio"], reads)
        pages = [
            [name, *_in_turns(*(_asking(api, "/v1/audit", query) for api in (small, large)))]
            for name, query in _PAGES.items()
        ]
        print_table(["Page", *(f"ms, {size:,} entries" for size in _SIZES), "Ratio"], pages)


def _server(url: str, size: int) -> tuple[TestClient, ManualWorker]:
    ledger = Ledger(settings := Settings(database_url=url))
    migrate(ledger.database)
    with psycopg.connect(url, autocommit=True, options="-c maintenance_work_mem=1GB") as database:
        indexes = database.execute("SELECT indexname, indexdef FROM pg_indexes WHERE indexname ^@ 'audit_by'")
        definitions = dict(indexes.fetchall())
        database.execute(f"DROP INDEX {', '.join(definitions)}")  # Building them afterwards is quicker.
        database.execute(_FILL, {"size": size})
        for statement in (*definitions.values(), "VACUUM ANALYZE", "CHECKPOINT"):
            database.execute(statement)
    headers = {"Authorization": f"Bearer {ledger.tenants.create_key('team0')[1]}"}
    app = create_app(settings, ledger, open_storage(settings))
    return TestClient(app, "http://127.0.0.1", headers=headers).__enter__(), ManualWorker(ledger)


def _read(api: TestClient, worker: ManualWorker, minutes: int) -> list[str]:
    line = " ".join(media.lines().text.split()[:25])
    path = f"/v1/jobs/{finished_job(worker, *[line] * 6 * minutes, tenant='team0')}/transcript"

    def reading(is_recorded: bool) -> None:
        with (
            nullcontext()
            if is_recorded
            else patch.object(audit_trail, "WITHOUT_CONTENT", {"read_transcript"})
        ):
            api.get(path).raise_for_status()

    return _in_turns(lambda: reading(False), lambda: reading(True))


def _asking(api: TestClient, path: str, query: dict[str, str]) -> Callable[[], None]:
    def ask() -> None:
        assert api.get(path, params=query).json()["data"]

    return ask


def _in_turns(*calls: Callable[[], None]) -> list[str]:
    def milliseconds(call: Callable[[], None]) -> float:
        started = time.perf_counter()
        call()
        return 1000 * (time.perf_counter() - started)

    rounds = [[milliseconds(call) for call in calls] for _ in range(_REQUESTS)]
    first, second = map(median, zip(*rounds, strict=True))
    return [f"{first:.1f}", f"{second:.1f}", f"{second / first:.2f}"]


if __name__ == "__main__":
    main()
