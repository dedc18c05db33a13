"""This module gives connections and transactions that behave alike on Postgres and SQLite."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from stenopool.errors import Outage
from stenopool.ledger.column_types import UtcDateTime
from stenopool.ledger.connections import connected, parse_address, postgres_engine, sqlite_engine
from stenopool.ledger.read_limit import limited, time_statements
from stenopool.ledger.schema import write_checks
from stenopool.pipeline.step_kinds import queue_name
from stenopool.pipeline.tickets import Tickets

AnyRow = sa.Row[*tuple[Any, ...]]

# The timeouts free the rows of a process that froze inside a transaction. They are set for each transaction
# because PgBouncer keeps no session state.
_BEGIN_ON_POSTGRES = sa.text(
    "SELECT clock_timestamp(), set_config('idle_in_transaction_session_timeout', '10s', true), "
    "set_config('statement_timeout', '30s', true), set_config('application_name', 'stenopool write', true)"
)
# Neither timeout covers a client that stalls between the rows of an `executemany`, or stops reading a reply.
_END_STALLED_WRITES = sa.text(
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'stenopool write' "
    "AND datname = current_database() AND usename = current_user AND clock_timestamp() - state_change > "
    "interval '1 second' * CASE wait_event WHEN 'ClientRead' THEN :seconds WHEN 'ClientWrite' THEN 30 END"
)
_STALLED_SECONDS = 10


@dataclass(frozen=True)
class Transaction:
    sql: sa.Connection
    now: datetime  # This is the database's clock, since the workers' clocks disagree.
    queues: set[str] = field(default_factory=set)  # These queues get a ticket after the commit.

    def gave_work(self, kind: str, model: str = "") -> None:
        """Note that steps of this kind can now be claimed, so that their queue is woken after the commit."""
        self.queues.add(queue_name(kind, model))


class Database:
    def __init__(self, url: str, tickets: Tickets | None = None) -> None:
        self.tickets = tickets
        address = parse_address(url)
        self.is_sqlite = address.drivername == "sqlite"
        self.engine = sqlite_engine(address) if self.is_sqlite else postgres_engine(address)
        time_statements(self.engine)
        # A database that refuses writes cannot record the refusal, so each process remembers it in memory.
        self.write_failure: str | None = None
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

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """Give a connection whose statements are cancelled if they take too long."""
        with connected(self._readers) as sql, limited(sql):
            yield sql

    def outside_transaction(self) -> AbstractContextManager[sa.Connection]:
        """Give a connection to Postgres with no transaction and no time limit, for building an index."""
        return connected(self._readers)

    @contextmanager
    def writing(self) -> Iterator[Transaction]:
        """Run the block in a transaction and, once that is committed, wake the queues that it gave work."""
        with self._one_writer, connected(self.engine) as sql:
            if self.is_sqlite:
                # A transaction that first reads and then writes would fail at once beside another writer.
                sql.exec_driver_sql("BEGIN IMMEDIATE")
                tx = Transaction(sql, datetime.now(UTC))
            else:
                tx = Transaction(sql, sql.execute(_BEGIN_ON_POSTGRES).one()[0])
            yield tx
            sql.commit()
        self.wake(tx.queues)

    def end_stalled_writes(self) -> None:
        """End the transactions of processes that froze or vanished in the middle of a statement."""
        if not self.is_sqlite:
            with self.reading() as sql:
                sql.execute(_END_STALLED_WRITES, {"seconds": _STALLED_SECONDS})

    def check_writes(self) -> None:
        """Raise Outage unless the database takes a write, and remember the answer in `write_failure`."""
        unlocked = sa.select(write_checks.c.checked_at).with_for_update(skip_locked=True)
        try:
            with self.writing() as tx:
                if tx.sql.scalar(unlocked):
                    tx.sql.execute(write_checks.update().values(checked_at=tx.now))
        except Outage as outage:
            self.write_failure = outage.summary
            raise
        self.write_failure = None

    def drop_deleted_data(self) -> None:
        """Remove deleted text from SQLite's search index and write-ahead log. Postgres has its vacuum."""
        if self.is_sqlite:
            with self.writing() as tx:  # The index keeps the words of deleted rows until it merges them away.
                tx.sql.exec_driver_sql("INSERT INTO passage_index (passage_index) VALUES ('optimize')")
            self.empty_write_ahead_log()

    def empty_write_ahead_log(self) -> None:
        if self.is_sqlite:
            with self._one_writer, connected(self.engine) as sql:
                sql.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def wake(self, queues: Iterable[str]) -> None:
        """Send a ticket to each of these queues. No ticket is sent from anywhere else."""
        if self.tickets is not None:
            for queue in queues:
                self.tickets.send(queue)
