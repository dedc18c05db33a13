"""This module builds the indexes that migrations declare on tables that may be large.

A migration lists them in `indexes`, or in `postgres_indexes`, each with what follows ON in its definition.
Postgres builds them after the migration's transaction, and lets the fleet write meanwhile. A build that was
interrupted is begun again by the next migration.
"""

import time
from collections.abc import Iterable

import sqlalchemy as sa
from alembic.script import Script

from stenopool.ledger.database import Database

_LOCK_ID = int.from_bytes(b"stenoidx")
_ON_SQLITE = "SELECT name FROM sqlite_master WHERE type = 'index'"
_ON_POSTGRES = (
    "SELECT relname FROM pg_index JOIN pg_class ON oid = indexrelid "
    "WHERE indisvalid AND pg_table_is_visible(oid)"
)


def missing_indexes(database: Database, migrations: Iterable[Script]) -> dict[str, str]:
    declared: dict[str, str] = {}
    for migration in migrations:
        declared |= getattr(migration.module, "indexes", {})
        declared |= {} if database.is_sqlite else getattr(migration.module, "postgres_indexes", {})
    with database.reading() as sql:
        built = set(sql.scalars(sa.text(_ON_SQLITE if database.is_sqlite else _ON_POSTGRES)))
    return {name: definition for name, definition in declared.items() if name not in built}


def build_indexes(database: Database, migrations: list[Script]) -> None:
    while missing := missing_indexes(database, migrations):
        with database.writing() as tx:
            if database.is_sqlite:
                for name, definition in missing.items():
                    tx.sql.exec_driver_sql(f"CREATE INDEX IF NOT EXISTS {name} ON {definition}")
            # A build waits for every running statement, so one that waited for this lock would deadlock.
            elif tx.sql.scalar(sa.select(sa.func.pg_try_advisory_xact_lock(_LOCK_ID))):
                tx.sql.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
                _build_concurrently(database, missing_indexes(database, migrations))
            else:
                time.sleep(0.5)


def _build_concurrently(database: Database, missing: dict[str, str]) -> None:
    with database.outside_transaction() as sql:
        for name, definition in missing.items():
            sql.exec_driver_sql(f"DROP INDEX CONCURRENTLY IF EXISTS {name}")
            sql.exec_driver_sql(f"CREATE INDEX CONCURRENTLY {name} ON {definition}")
        if any(
            "trigrams" in own for own in missing.values()
        ):  # The planner needs the expression's statistics.
            sql.exec_driver_sql("ANALYZE jobs")
