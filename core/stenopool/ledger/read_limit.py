"""This module cancels a read that takes too long, so that a few slow ones cannot use up the pool.

Postgres' own limit needs either a transaction around each read, which doubles its trips, or session state,
which PgBouncer does not keep. SQLite has none.
"""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import sqlalchemy as sa

MAX_READ_SECONDS = 10

# This maps each reading connection to the time at which its latest statement began.
_started_at: dict[Any, float] = {}
_cancelling: set[Any] = set()
_changed = threading.Condition()
_watching = threading.Lock()


def time_statements(engine: sa.Engine) -> None:
    @sa.event.listens_for(engine, "do_execute")
    def restart_clock(cursor: Any, *_: object) -> None:
        if cursor.connection in _started_at:
            _started_at[cursor.connection] = time.monotonic()


@contextmanager
def limited(sql: sa.Connection) -> Iterator[None]:
    if _watching.acquire(blocking=False):
        threading.Thread(target=_cancel_late_reads, name="read_limit", daemon=True).start()
    connection = sql.connection.dbapi_connection
    _started_at[connection] = time.monotonic()
    try:
        yield
    finally:
        with _changed:  # A cancel that is on its way must not meet the connection's next user.
            del _started_at[connection]
            _changed.wait_for(lambda: connection not in _cancelling)


def _cancel_late_reads() -> None:
    while True:
        time.sleep(0.5)
        with _changed:
            late = time.monotonic() - MAX_READ_SECONDS
            _cancelling.update(connection for connection, began in _started_at.copy().items() if began < late)
        for connection in list(_cancelling):
            with suppress(Exception):  # The server is out of reach, which the connection finds out itself.
                is_sqlite = isinstance(connection, sqlite3.Connection)
                connection.interrupt() if is_sqlite else connection.cancel_safe(timeout=2)
            with _changed:
                _cancelling.remove(connection)
                _changed.notify_all()
