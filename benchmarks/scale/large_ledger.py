"""Time each list, filter, metric and claim on Postgres, with 10,000 jobs and with 1,000,000.

A tenth of the jobs is queued, a twentieth has failed, and a fifth has a webhook that is backed off. The
ledger is filled on the released schema, so the migration is timed too.
"""

import argparse
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from statistics import median

import psycopg
from alembic import command
from fastapi.testclient import TestClient

from benchmarks.contenders import hardware, print_table
from rig.manual_worker import ManualWorker
from rig.servers import Postgres
from stenopool.ledger import Ledger
from stenopool.ledger.queue.failures import HANDED_BACK
from stenopool.settings import Settings
from stenopool.storage import open_storage
from stenopool_api.app import create_app
from stenopool_migrations import alembic_config, migrate

_START = datetime(2026, 1, 1, tzinfo=UTC)
_JOB, _BATCH = "'job_' || lpad(to_hex(n), 30, '0')", "'batch_' || lpad(to_hex(n / 1000), 30, '0')"
# The tenant `rare`, the code `rare_error` and the name Zebra each have 60 of the oldest jobs at any size.
_TENANT = "CASE WHEN n <= 60 THEN 'rare' ELSE 'team' || n / 1000 % 5 END"
_CREATED = f"timestamptz '{_START}' + n * interval '1 second'"
_FAILS, _IS_QUEUED = "(n % 20 = 7 OR n <= 60)", "(n > {size} * 0.9)"
_ERROR = f"CASE WHEN n <= 60 THEN 'rare_error' WHEN {_FAILS} AND NOT {_IS_QUEUED} THEN 'bad' END"
_NAME = "CASE WHEN n <= 60 THEN 'Zebra-' ELSE 'call-' END || left(md5(n::text), 10) || '.mp3'"
_SOURCE = f"""'{{{{"url":"s3://calls/2026/' || n / 1000 || '/' || {_NAME} || '","size":9000000}}}}'"""
_ROWS = {
    "batches": (
        "n % 1000 = 0",
        {"id": _BATCH, "tenant": _TENANT, "state": "'succeeded'", "finished_at": _CREATED},
    ),
    "jobs": (
        "true",
        {
            "id": _JOB,
            "tenant": _TENANT,
            "batch_id": _BATCH,
            "name": _NAME,
            "source": _SOURCE,
            "state": f"CASE WHEN {_IS_QUEUED} THEN 'queued' WHEN {_FAILS} THEN 'failed' ELSE 'succeeded' END",
            "error_code": _ERROR,
            "progress": f"CASE WHEN {_IS_QUEUED} OR {_FAILS} THEN 0 ELSE 1 END",
            "created_at": _CREATED,
            "finished_at": f"CASE WHEN NOT {_IS_QUEUED} THEN {_CREATED} END",
        },
    ),
    "webhooks": (
        "n % 5 = 0",
        {
            "id": "'msg_' || lpad(to_hex(n), 30, '0')",
            "tenant": _TENANT,
            "job_id": _JOB,
            "state": "CASE WHEN n <= 300 THEN 'failed' ELSE 'pending' END",
        },
    ),
}
_STEPS = [
    ("prepare", _IS_QUEUED, {"job_id": _JOB}),
    (
        "notify",
        "n % 5 = 0",
        {"webhook_id": "'msg_' || lpad(to_hex(n), 30, '0')", "ready_at": "now() + interval '1 day'"},
    ),
]
_OLD_BATCH, _OLD_JOB = f"batch_{2:030x}", f"job_{5000:030x}"
_PERIOD = f"created_after={_START:%F}T01:00:00Z&created_before={_START + timedelta(hours=2):%FT%TZ}"
_ADMINS_READ = [
    *("jobs", "jobs?state=failed", "jobs?state=queued", "jobs?state=running", "jobs?error=rare_error"),
    *("jobs?name=call", "jobs?name=zebra", "jobs?name=no-such", "jobs?name=2026/3/", "jobs?name=q"),
    *(f"jobs?batch={_OLD_BATCH}&state=failed", f"jobs?{_PERIOD}", f"jobs?cursor={_OLD_JOB}"),
    *("failures", f"failures?batch={_OLD_BATCH}", "backlog", "batches?limit=10", "batches?state=failed"),
    *("webhooks", "webhooks?state=failed", "webhooks?state=delivered", f"webhooks?job={_OLD_JOB}"),
]
_TENANTS_READ = [
    *(("rare", path) for path in ("jobs", "jobs?name=zebra", "webhooks", "batches")),
    *(
        ("team1", path)
        for path in ("jobs?state=failed", "jobs?name=no-such", "failures", "backlog", "tenant")
    ),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1_000_000)
    given = parser.parse_args()
    print(f"Postgres and the API on {hardware()}. Medians of 15 interleaved calls, in ms.\n")
    with Postgres() as postgres:
        small, large = (_calls(_filled(postgres.new_database(), size)) for size in (10_000, given.jobs))
        rows = []
        for name in small:
            rounds = [[_seconds(calls[name]) for calls in (small, large)] for _ in range(15)]
            few, many = (1000 * median(own) for own in zip(*rounds, strict=True))
            rows.append([name, f"{few:.1f}", f"{many:.1f}", f"{many / few:.2f}"])
    print_table(["Call", "10,000 jobs", f"{given.jobs:,}", "Ratio"], rows)


def _filled(url: str, size: int) -> Settings:
    """Copy one real row of each table by SQL, on the released schema, and then migrate."""
    ledger = Ledger(settings := Settings(database_url=url, models=["base"], api_key="admin"))
    migrate(ledger.database)
    ManualWorker(ledger).listed([])
    ledger.jobs.cancel(ManualWorker(ledger).submit(webhook_url="https://hooks.example/"))
    ManualWorker(ledger).submit()
    with psycopg.connect(url, autocommit=True) as database:
        for table in (*_ROWS, "steps"):
            database.execute(
                f"CREATE SCHEMA IF NOT EXISTS model; CREATE TABLE model.{table} AS TABLE {table}"
            )
        database.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        with ledger.database.writing() as tx:
            command.upgrade(alembic_config(tx.sql), "0007")
        database.execute("SET session_replication_role = replica")  # This spares the checks of foreign keys.
        for table, (where, changes) in _ROWS.items():
            _copy(database, table, "true", where, changes, size)
        for kind, where, changes in _STEPS:
            _copy(
                database,
                "steps",
                f"kind ^@ '{kind}'",
                where,
                changes | {"tenant": _TENANT, "turn": "n"},
                size,
            )
        _time_migration(ledger, url, size)
        database.execute("VACUUM ANALYZE")
    return settings


def _copy(
    database: psycopg.Connection, table: str, model: str, where: str, changes: dict[str, str], size: int
) -> None:
    columns = database.execute(f"SELECT * FROM public.{table} LIMIT 0").description or []
    names = [column.name for column in columns if (table, column.name) != ("steps", "id")]
    values = ", ".join(changes.get(name, f'one."{name}"') for name in names)
    one, listed = f"SELECT * FROM model.{table} WHERE {model} LIMIT 1", '", "'.join(names)
    rows = f"SELECT {values} FROM generate_series(0, {size}) AS n, ({one}) AS one WHERE {where}"
    database.execute(f'INSERT INTO public.{table} ("{listed}") {rows.format(size=size)}')


def _time_migration(ledger: Ledger, url: str, size: int) -> None:
    migrating, waits, started = threading.Thread(target=migrate, args=(ledger.database,)), [0.0], time.time()
    migrating.start()
    with psycopg.connect(url, autocommit=True) as database:
        while migrating.is_alive():
            waits.append(
                _seconds(lambda: database.execute(f"UPDATE jobs SET run = 0 WHERE id = '{_OLD_JOB}'"))
            )
            time.sleep(0.05)
    seconds = time.time() - started
    print(f"Migrating {size:,} jobs took {seconds:.1f} s. A write waited {max(waits):.2f} s at most.")


def _calls(settings: Settings) -> dict[str, Callable[[], object]]:
    ledger = Ledger(settings)
    api = TestClient(create_app(settings, ledger, open_storage(settings)), "http://127.0.0.1").__enter__()
    keys = {"admin": "admin"} | {name: ledger.tenants.create_key(name)[1] for name in ("rare", "team1")}

    def read(tenant: str, path: str) -> Callable[[], object]:
        return lambda: api.get(path, headers={"Authorization": f"Bearer {keys[tenant]}"}).raise_for_status()

    reads = [("admin", path) for path in _ADMINS_READ] + _TENANTS_READ
    leases = ledger.leases
    return {f"{tenant}: {path}": read(tenant, f"/v1/{path}") for tenant, path in reads} | {
        "metrics": read("admin", "/metrics"),
        "a claim, and its release": lambda: leases.release(leases.claim("prepare", None, "w"), HANDED_BACK),
        "an empty claim of a webhook": lambda: leases.claim("notify", None, "w"),
        "an empty claim of a window": lambda: leases.claim("transcribe", "base", "w", 8),
        "the search for expired leases": leases.expire,
    }


def _seconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


if __name__ == "__main__":
    main()
