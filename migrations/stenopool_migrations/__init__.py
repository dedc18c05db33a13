"""Alembic migrations: the only way a ledger's schema is made, on Postgres and on SQLite."""

from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from stenopool.errors import StenopoolError
from stenopool.ledger.database import Database

_LOCK_ID = int.from_bytes(b"stenopol")


def migrate(database: Database) -> None:
    """Bring the schema up to date, in one transaction. Several processes may try at once."""
    with database.writing() as tx:
        if not database.is_sqlite:
            tx.sql.execute(sa.text("SET LOCAL statement_timeout = 0"))
            tx.sql.execute(sa.select(sa.func.pg_advisory_xact_lock(_LOCK_ID)))
        if not _is_current(tx.sql):
            command.upgrade(alembic_config(tx.sql), "head")


def check_schema(database: Database) -> None:
    with database.reading() as sql:
        if not _is_current(sql):
            raise StenopoolError(
                "schema_outdated", "The database's schema is missing or old. Run `stenopool migrate`."
            )


def alembic_config(sql: sa.Connection) -> Config:
    config = Config(attributes={"connection": sql})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config


def _is_current(sql: sa.Connection) -> bool:
    found = MigrationContext.configure(sql).get_current_revision()
    known = [script.revision for script in ScriptDirectory.from_config(alembic_config(sql)).walk_revisions()]
    if found and found not in known:
        raise StenopoolError(
            "schema_unknown", f"A newer Stenopool made this database (schema {found}). Upgrade."
        )
    return found == known[0]
