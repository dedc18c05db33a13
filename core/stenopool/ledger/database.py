"""This module gives connections and transactions that behave alike on Postgres and SQLite."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from filelock import FileLock
from sqlalchemy.dialects import postgresql, sqlite

from stenopool.errors import Unavailable
from stenopool.ledger.column_types import UtcDateTime
from stenopool.pipeline.step_kinds import queue_name
from stenopool.pipeline.tickets import Tickets

AnyRow = sa.Row[*tuple[Any, ...]]

# The timeouts free the rows of a process that froze inside a transaction. They are set for each transaction
# because PgBouncer keeps no session state.
_BEGIN_ON_POSTGRES = sa.text(
    "SELECT clock_timestamp(), set_config('idle_in_transaction_session_timeout', '10s', true), "
    "set_config('statement_timeout', '30s', true)"
)


@dataclass(frozen=True)
class Transaction:
    sql: sa.Connection
    now: datetime  # This is the database's clock, since the workers' clocks disagree.
    queues: set[str] = field(default_factory=set)  # The transaction has given work to these.

    def gave_work(self, kind: str, model: str = "") -> None:
        """Note that steps of this kind can now be claimed, so that their queue is woken after the commit."""
        self.queues.add(queue_name(kind, model))


class Database:
    def __init__(self, url: str, tickets: Tickets | None = None) -> None:
        self._tickets = tickets
        address = sa.make_url(url)
        self.is_sqlite = address.drivername == "sqlite"
        self.engine = _sqlite(address) if self.is_sqlite else _postgres(address)
        # SQLite makes a waiting writer sleep and poll; a lock hands over at once.
        self._one_writer = threading.Lock() if self.is_sqlite else nullcontext()
        # Each statement sees its own snapshot anyway, so a reader spares the trips for BEGIN and ROLLBACK.
        self._readers = (
            self.engine if self.is_sqlite else self.engine.execution_options(isolation_level="AUTOCOMMIT")
        )
        self.clock: sa.ColumnElement[datetime] = (
            sa.bindparam("clock", type_=UtcDateTime, callable_=lambda: datetime.now(UTC))
            if self.is_sqlite
            else sa.func.clock_timestamp(type_=UtcDateTime)
        )

    def insert_missing(self, tx: Transaction, table: sa.Table, rows: list[dict[str, Any]]) -> None:
        if rows:
            tx.sql.execute(
                (sqlite if self.is_sqlite else postgresql).insert(table).on_conflict_do_nothing(), rows
            )

    def reading(self) -> AbstractContextManager[sa.Connection]:
        return _connected(self._readers)

    @contextmanager
    def writing(self) -> Iterator[Transaction]:
        """Run the block in a transaction and, once that is committed, wake the queues that it gave work."""
        with self._one_writer, _connected(self.engine) as sql:
            if self.is_sqlite:
                # A transaction that first reads and then writes would fail at once beside another writer.
                sql.exec_driver_sql("BEGIN IMMEDIATE")
                tx = Transaction(sql, datetime.now(UTC))
            else:
                tx = Transaction(sql, sql.execute(_BEGIN_ON_POSTGRES).one()[0])
            yield tx
            sql.commit()
        self.wake(tx.queues)

    def drop_deleted_data(self) -> None:
        """Empty SQLite's write-ahead log, which keeps deleted text. Postgres has its vacuum for that."""
        if self.is_sqlite:
            with self._one_writer, _connected(self.engine) as sql:
                sql.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def wake(self, queues: Iterable[str]) -> None:
        """Send a ticket to each of these queues. No ticket is sent from anywhere else."""
        if self._tickets is not None:
            for queue in queues:
                self._tickets.send(queue)


@contextmanager
def _connected(engine: sa.Engine) -> Iterator[sa.Connection]:
    try:
        with engine.connect() as sql:
            yield sql
    except (
        sa.exc.OperationalError,
        sa.exc.InterfaceError,
        sa.exc.InternalError,
        sa.exc.TimeoutError,
    ) as error:
        cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
        raise Unavailable("ledger_unavailable", f"The database failed: {cause}") from error


def _postgres(address: sa.URL) -> sa.Engine:
    return sa.create_engine(
        address.set(drivername="postgresql+psycopg"),
        pool_pre_ping=True,
        pool_size=20,
        max_overflow=0,  # Those would be opened anew for each use, just when the load is highest.
        pool_timeout=10,
        hide_parameters=True,  # They hold transcripts, and errors are logged.
        connect_args={
            "prepare_threshold": None,
            "connect_timeout": 5,
            "keepalives_idle": 10,
            "tcp_user_timeout": 30_000,
        },
    )


def _sqlite(address: sa.URL) -> sa.Engine:
    Path(address.database or "").parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    engine = sa.create_engine(
        address, hide_parameters=True, connect_args={"timeout": 30, "isolation_level": None}
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        # Two connections that turn WAL on together fail at once, whatever the timeout.
        with FileLock(f"{address.database}.lock"):
            for pragma in ("journal_mode=WAL", "foreign_keys=ON", "secure_delete=ON"):
                connection.execute(f"PRAGMA {pragma}")

    return engine
