"""This module makes the pools of connections to Postgres and to SQLite, and reports outages."""

import re
import sqlite3
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock

from stenopool.errors import DISK_FULL, Outage

_READ_ONLY = "25006"
# Users are told these causes. The keys are Postgres' SQLSTATE codes and SQLite's error names.
_SUMMARIES = {
    "53100": "The database's disk is full.",
    "SQLITE_FULL": DISK_FULL,
    "SQLITE_IOERR_SHMSIZE": DISK_FULL,
    "SQLITE_IOERR_WRITE": "The server's disk takes no writes. It may be full.",
    _READ_ONLY: "The database takes no writes. It may be failing over, or its disk may be full.",
    **dict.fromkeys(["57014", "SQLITE_INTERRUPT"], "The database took too long to answer."),
}
_FAILURES = (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.InternalError, sa.exc.TimeoutError)


@contextmanager
def connected(engine: sa.Engine) -> Iterator[sa.Connection]:
    try:
        with engine.connect() as sql:
            yield sql
    except _FAILURES as error:
        original = getattr(error, "orig", error)
        cause = str(original).strip().partition("\n")[0]
        summary = _SUMMARIES.get(_code_of(original), "The database is unavailable.")
        raise Outage("ledger_unavailable", f"The database failed: {cause}", summary) from error


def parse_address(url: str) -> sa.URL:
    """Parse an address. It may list several servers as libpq's do, which SQLAlchemy wants in the query."""
    if not (listed := re.fullmatch(r"(postgres[^/]*//(?:[^/?]*@)?)([^/?@]*,[^/?@]*)(.*)", url)):
        return sa.make_url(url)
    servers = [
        re.sub(r"(:\d+)?$", lambda port: port[1] or ":5432", one, count=1) for one in listed[2].split(",")
    ]
    return sa.make_url(listed[1] + listed[3]).update_query_dict({"host": servers})


def postgres_engine(address: sa.URL) -> sa.Engine:
    if "," in ",".join(address.normalized_query.get("host", ())):  # Only the primary server will do.
        address = address.set(query={"target_session_attrs": "primary", **address.query})
    engine = sa.create_engine(
        address.set(drivername="postgresql+psycopg"),
        pool_pre_ping=True,
        pool_size=20,
        max_overflow=0,  # Overflow connections are opened anew for each use, just when the load is highest.
        pool_timeout=10,
        hide_parameters=True,  # Parameters hold transcripts, which must not reach the log with an error.
        connect_args={
            "prepare_threshold": None,
            "connect_timeout": 5,
            "keepalives_idle": 10,
            "tcp_user_timeout": 30_000,
        },
    )

    @sa.event.listens_for(engine, "handle_error")
    def leave_a_demoted_primary(context: sa.engine.ExceptionContext) -> None:
        # A demoted primary still answers the pool's ping, so the pool has to be told to reconnect.
        if _code_of(context.original_exception) == _READ_ONLY:
            context.is_disconnect = True

    return engine


def sqlite_engine(address: sa.URL) -> sa.Engine:
    Path(address.database or "").parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    engine = sa.create_engine(
        address, hide_parameters=True, connect_args={"timeout": 30, "isolation_level": None}
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.create_function("name_and_folders", 2, _name_and_folders, deterministic=True)
        connection.create_function("bare", 1, bare, deterministic=True)
        # Two connections that turn WAL on together fail at once, whatever the timeout.
        with FileLock(f"{address.database}.lock"):
            for pragma in ("journal_mode=WAL", "foreign_keys=ON", "secure_delete=ON"):
                connection.execute(f"PRAGMA {pragma}")

    return engine


def _name_and_folders(name: str, stored_source: str) -> str:
    """Return what the function of this name does on Postgres. SQLite's own `lower` knows only ASCII."""
    path = re.search('://[^/"]*/([^"?]*)', stored_source)
    return f"{name} {path[1] if path else ''}".lower()


def bare(text: str) -> str:
    """Return the text in lower case and without accents, as the function of this name does on Postgres."""
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text)).lower()


def _code_of(error: BaseException) -> str:
    return getattr(error, "sqlstate", None) or getattr(error, "sqlite_errorname", "")
