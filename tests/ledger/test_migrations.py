from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial

import psycopg
import pytest
import sqlalchemy as sa
from alembic import command

from rig.manual_worker import ManualWorker
from rig.servers import eventually
from stenopool.errors import StenopoolError
from stenopool.ids import new_id
from stenopool.ledger import Ledger
from stenopool.ledger.batches.counts import BatchCounts
from stenopool.ledger.schema import batches, metadata, schema_compatibility
from stenopool.options import JobOptions
from stenopool.selection import Selection
from stenopool_migrations import alembic_config, check_schema, migrate


def described(ledger):
    """More than Alembic's own comparison, which passes over checks and the conditions of indexes."""
    with ledger.database.reading() as sql:
        found = sa.inspect(sql)
        parts = (found.get_columns, partial(foreign_keys, found, sql), found.get_unique_constraints)
        parts += (
            found.get_check_constraints,
            found.get_indexes,
            lambda name: [found.get_pk_constraint(name)],
        )
        return {
            name: [sorted(map(as_text, part(name))) for part in parts]
            for name in found.get_table_names()
            if name != "alembic_version" and not name.startswith("passage_index")  # FTS5 makes these.
        }


def foreign_keys(found, sql, table):
    """On SQLite, SQLAlchemy misses the ON DELETE of a column that was added later."""
    if sql.dialect.name != "sqlite":
        return found.get_foreign_keys(table)
    listed = sql.exec_driver_sql(f"PRAGMA foreign_key_list({table})").mappings()
    return [{part: key[part] for part in ("table", "from", "to", "on_delete")} for key in listed]


def as_text(entry):
    return str(
        {
            key: as_text(value) if isinstance(value, dict) else str(value)
            for key, value in entry.items()
            if value != {"not_valid": True}
        }
    )


def test_the_migrations_equal_the_models(ledger):
    migrated = described(ledger)
    with ledger.database.writing() as tx:
        metadata.drop_all(tx.sql)
        metadata.create_all(tx.sql)
    assert migrated == described(ledger)
    assert set(migrated) == set(metadata.tables)


def test_an_empty_database_asks_for_migrate(settings):
    with pytest.raises(StenopoolError, match="stenopool migrate"):
        check_schema(Ledger(settings).database)


@pytest.mark.parametrize("oldest_compatible", [None, "0001", "0002", "9999"])
def test_a_newer_schema_is_used_only_if_it_declares_itself_compatible(ledger, oldest_compatible):
    with ledger.database.writing() as tx:
        tx.sql.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
        if oldest_compatible:
            tx.sql.execute(schema_compatibility.insert().values(("9999", oldest_compatible)))
    refused = pytest.raises(StenopoolError, match="newer Stenopool")
    for open_schema in (check_schema, migrate):
        with nullcontext() if oldest_compatible in ("0001", "0002") else refused:
            open_schema(ledger.database)
    with ledger.database.reading() as sql:
        assert sql.scalar(sa.text("SELECT version_num FROM alembic_version")) == "9999"


@pytest.fixture
def released_ledger(settings, request):
    ledger = Ledger(settings)
    with ledger.database.writing() as tx:
        command.upgrade(alembic_config(tx.sql), getattr(request, "param", "0001"))
    yield ledger
    ledger.close()


def test_no_step_gets_the_id_of_one_that_was_deleted_before_a_migration(released_ledger):
    """A worker may still hold a claim on the old one."""
    with released_ledger.database.writing() as tx:
        on_sqlite = "INSERT INTO sqlite_sequence VALUES ('steps', 70)"
        on_postgres = "SELECT setval('steps_id_seq', 70)"
        tx.sql.execute(sa.text(on_sqlite if released_ledger.database.is_sqlite else on_postgres))
    migrate(released_ledger.database)
    worker = ManualWorker(released_ledger)
    worker.submit()
    assert [claim.step for claim in worker.claim("prepare")] == [71]


def insert_as_schema_0007(ledger, count):
    """Insert batches whose redaction stands only in `full_options`, as the code of that schema does."""
    options = {"options": JobOptions(), "full_options": '{"redact": ["card"]}', "level": 2}
    rest = {"tenant": "admin", "name": "", "model": "base", "selection": Selection(), "state": "queued"}
    rest |= {"counts": BatchCounts(), "cursor": "", "listed": False, "stopped": False}
    with ledger.database.writing() as tx:
        rows = [options | rest | {"id": new_id("batch"), "created_at": tx.now} for _ in range(count)]
        tx.sql.execute(batches.insert(), rows)


@pytest.mark.parametrize("released_ledger", ["0007"], indirect=True)
def test_options_that_were_stored_twice_become_one_copy_before_and_after_the_migration(released_ledger):
    insert_as_schema_0007(released_ledger, 2500)
    migrate(released_ledger.database)
    insert_as_schema_0007(released_ledger, 1)
    with released_ledger.database.reading() as sql:
        stored = sql.execute(sa.select(batches.c.options, batches.c.full_options)).all()
    assert stored == [(JobOptions(redact="card"), None)] * 2501


@pytest.mark.parametrize("released_ledger", ["0001", "0007"], indirect=True)
@pytest.mark.parametrize("settings", ["postgres"], indirect=True)
def test_a_migration_gives_way_to_a_long_transaction_and_rewrites_no_table(released_ledger, settings):
    files = "SELECT relfilenode FROM pg_class WHERE relname IN ('jobs', 'steps', 'segments') ORDER BY relname"
    waiting = "SELECT 1 FROM pg_locks WHERE NOT granted AND mode LIKE '%ExclusiveLock'"
    with (
        ThreadPoolExecutor() as pool,
        psycopg.connect(settings.database_url, autocommit=True, options="-c statement_timeout=30s") as user,
        psycopg.connect(settings.database_url) as backup,
    ):
        before = user.execute(files).fetchall()
        backup.execute("SELECT * FROM segments; LOCK jobs IN ROW EXCLUSIVE MODE")
        migration = pool.submit(migrate, released_ledger.database)
        eventually(lambda: user.execute(waiting).fetchall())
        assert user.execute("SELECT * FROM jobs, segments").fetchall() == [] and not migration.done()
        backup.rollback()
        migration.result()
        assert user.execute(files).fetchall() == before
    check_schema(released_ledger.database)


def test_several_processes_may_migrate_at_once(settings):
    ledgers = [Ledger(settings) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(migrate, [ledger.database for ledger in ledgers]))
    assert ledgers[0].job_queries.page(1) == []
