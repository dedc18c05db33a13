from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from stenopool.errors import StenopoolError
from stenopool.ledger import Ledger
from stenopool.ledger.schema import metadata
from stenopool_migrations import check_schema, migrate


def described(ledger):
    """More than Alembic's own comparison, which passes over checks and the conditions of indexes."""
    with ledger.database.reading() as sql:
        found = sa.inspect(sql)
        parts = (found.get_columns, found.get_foreign_keys, found.get_unique_constraints)
        parts += (
            found.get_check_constraints,
            found.get_indexes,
            lambda name: [found.get_pk_constraint(name)],
        )
        return {
            name: [sorted(map(as_text, part(name))) for part in parts]
            for name in found.get_table_names()
            if name != "alembic_version"
        }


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


def test_a_newer_schema_is_left_alone(ledger):
    with ledger.database.writing() as tx:
        tx.sql.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(StenopoolError, match="newer Stenopool"):
        migrate(ledger.database)


def test_several_processes_may_migrate_at_once(settings):
    ledgers = [Ledger(settings) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(migrate, [ledger.database for ledger in ledgers]))
    assert ledgers[0].job_queries.page(1) == []
