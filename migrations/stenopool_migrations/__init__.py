"""This package holds the Alembic migrations, which are the only way a ledger's schema is made or changed.

A fleet is migrated while it works. So a migration rewrites no table on Postgres, and names in
`oldest_compatible` the oldest schema whose code still runs on it. It converts many rows in `before_upgrade`,
which runs outside its transaction.
"""

from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import Script, ScriptDirectory
from tenacity import retry, retry_if_exception, stop_after_delay, wait_random

from stenopool.errors import StenopoolError
from stenopool.ledger.database import Database
from stenopool.ledger.schema import schema_compatibility
from stenopool_migrations.indexes import build_indexes, missing_indexes

_LOCK_ID = int.from_bytes(b"stenopol")
_LOCK_NOT_AVAILABLE, _DEADLOCK = "55P03", "40P01"
_RETRY_SECONDS = 300


def _met_a_lock(error: BaseException) -> bool:
    cause = getattr(error.__cause__, "orig", None)
    return getattr(cause, "sqlstate", None) in (_LOCK_NOT_AVAILABLE, _DEADLOCK)


@retry(
    retry=retry_if_exception(_met_a_lock),
    wait=wait_random(0.5, 2),
    stop=stop_after_delay(_RETRY_SECONDS),
    reraise=True,
)
def migrate(database: Database) -> None:
    """Bring the schema up to date in one transaction, and then its indexes. Several may try at once."""
    with database.reading() as sql:
        found, migrations = MigrationContext.configure(sql).get_current_revision(), _migrations(sql)
    for script in migrations:
        if script.down_revision == found and hasattr(script.module, "before_upgrade"):
            script.module.before_upgrade(database)
    with database.writing() as tx:
        if not database.is_sqlite:
            tx.sql.execute(sa.text("SET LOCAL statement_timeout = 0"))
            tx.sql.execute(sa.select(sa.func.pg_advisory_xact_lock(_LOCK_ID)))
            # Every query queues behind a migration that waits for a table, so it gives way and tries again.
            tx.sql.execute(sa.text("SET LOCAL lock_timeout = '250ms'"))
        if not _is_usable(tx.sql):
            command.upgrade(alembic_config(tx.sql), "head")
            head = migrations[0]
            row = {"revision": head.revision, "oldest_compatible": head.module.oldest_compatible}
            tx.sql.execute(schema_compatibility.insert(), row)
        is_newer = MigrationContext.configure(tx.sql).get_current_revision() != migrations[0].revision
    if not is_newer:  # A later release may have dropped one.
        build_indexes(database, migrations)


def check_schema(database: Database) -> None:
    """Raise an error that names the remedy unless this release can run on the database's schema."""
    with database.reading() as sql:
        if not _is_usable(sql):
            raise StenopoolError(
                "schema_outdated", "The database's schema is missing or old. Run `stenopool migrate`."
            )


def unbuilt_indexes(database: Database) -> list[str]:
    """Return the indexes that an interrupted migration has left out. Without them some reads are slow."""
    with database.reading() as sql:
        migrations = _migrations(sql)
    return list(missing_indexes(database, migrations))


def alembic_config(sql: sa.Connection) -> Config:
    config = Config(attributes={"connection": sql})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config


def _migrations(sql: sa.Connection) -> list[Script]:
    """Return this release's migrations, the newest first."""
    return list(ScriptDirectory.from_config(alembic_config(sql)).walk_revisions())


def _is_usable(sql: sa.Connection) -> bool:
    """Say whether the schema is this release's, or a newer one that declares itself compatible with it."""
    found = MigrationContext.configure(sql).get_current_revision()
    known = [script.revision for script in _migrations(sql)]
    if found is None or found in known:
        return found == known[0]
    declared = sa.select(schema_compatibility.c.oldest_compatible).filter_by(revision=found)
    if sql.scalar(declared) not in known:
        message = f"A newer Stenopool made this database (schema {found}), and this one cannot use it."
        raise StenopoolError("schema_unknown", f"{message} Upgrade.")
    return True
