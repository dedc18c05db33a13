"""This module writes and reads the audit trail. Only retention removes the entry of what was done."""

from dataclasses import dataclass, fields
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from stenopool.audit import AuditEntry, AuditList
from stenopool.errors import printable
from stenopool.ledger.database import Database, Transaction
from stenopool.ledger.schema import audit, batches, jobs, library, watches, webhooks

FOLD_SECONDS = 300
_DELETED_AT_ONCE = 10_000
_EPOCH, _MICROSECOND = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)
_OWNERS = {"job": jobs, "batch": batches, "watch": watches, "speaker": library, "msg": webhooks}
_OWNER = {noun: sa.select(t.c.tenant).where(t.c.id == sa.bindparam("id")) for noun, t in _OWNERS.items()}
_INSERT = audit.insert().returning(audit.c.id)


@dataclass(frozen=True)
class Act:
    actor: str
    tenant: str
    action: str
    subject: str | None = None  # The id of what was acted on.
    address: str | None = None

    @property
    def row(self) -> dict[str, str | None]:
        shared = {name: getattr(self, name) for name in ("actor", "tenant", "action", "address")}
        return shared | _subject_columns(self.subject)


@dataclass(frozen=True)
class AuditFilter:
    tenant: str | None = None
    job: str | None = None
    actor: str | None = None
    after: datetime | None = None  # This moment is included.
    before: datetime | None = None


class Audit:
    def __init__(self, database: Database) -> None:
        self._database = database

    def record(self, act: Act, *, by_admin: bool = False, folds: bool = False) -> int | None:
        """Add an entry and return its id. With `folds`, a recent entry of the same act stands for it."""
        row = act.row
        with self._database.writing() as tx:
            owner = _OWNER.get((act.subject or "").partition("_")[0])
            if by_admin and owner is not None:  # A tenant sees what admins do with its work.
                row["tenant"] = tx.sql.scalar(owner, {"id": act.subject}) or act.tenant
            recent = audit.c.time > tx.now - timedelta(seconds=FOLD_SECONDS)
            if folds and not self._database.is_sqlite:  # A player asks for several ranges at once.
                tx.sql.execute(
                    sa.select(sa.func.pg_advisory_xact_lock(sa.func.hashtextextended(repr(row), 0)))
                )
            if folds and tx.sql.scalar(sa.select(audit.c.id).filter_by(**row).where(recent).limit(1)):
                return None
            return int(tx.sql.execute(_INSERT, row | {"time": tx.now}).scalar_one())

    def name_subject(self, entry_id: int, subject: str) -> None:
        """Complete the entry of a request that has made something."""
        with self._database.writing() as tx:
            tx.sql.execute(audit.update().filter_by(id=entry_id).values(_subject_columns(subject)))

    def withdraw(self, entry_id: int) -> None:
        """Remove the entry of a request that was refused, and so changed nothing."""
        with self._database.writing() as tx:
            tx.sql.execute(audit.delete().filter_by(id=entry_id))

    def page(self, wanted: AuditFilter, limit: int, cursor: str | None = None) -> AuditList:
        """Return entries, newest first."""
        query = sa.select(audit.c.id, *audit.c[*(field.name for field in fields(AuditEntry))])
        equal = {
            name: printable(its) for name in ("tenant", "job", "actor") if (its := getattr(wanted, name))
        }
        query = query.filter_by(**equal).order_by(audit.c.time.desc(), audit.c.id.desc()).limit(limit + 1)
        query = query.where(audit.c.time >= wanted.after) if wanted.after else query
        query = query.where(audit.c.time < wanted.before) if wanted.before else query
        if cursor:
            microseconds, entry_id = map(int, cursor.split("."))
            time = sa.literal(_EPOCH + microseconds * _MICROSECOND, audit.c.time.type)
            query = query.where(
                sa.tuple_(audit.c.time, audit.c.id) < sa.tuple_(time, sa.literal(entry_id, sa.BigInteger))
            )
        with self._database.reading() as sql:
            rows = sql.execute(query).all()
        last = rows[limit - 1] if rows[limit:] else None
        following = f"{(last.time - _EPOCH) // _MICROSECOND}.{last.id}" if last else None
        return AuditList([AuditEntry(*row[1:]) for row in rows[:limit]], following)

    def delete_older_than(self, age: timedelta) -> None:
        old = sa.select(audit.c.id).where(audit.c.time < datetime.now(UTC) - age).order_by(audit.c.time)
        with self._database.writing() as tx:
            tx.sql.execute(audit.delete().where(audit.c.id.in_(old.limit(_DELETED_AT_ONCE))))


def record_in(tx: Transaction, act: Act) -> None:
    tx.sql.execute(audit.insert(), act.row | {"time": tx.now})


def _subject_columns(subject: str | None) -> dict[str, str | None]:
    is_job = subject and subject.startswith("job_")
    return {"job": subject if is_job else None, "target": None if is_job else subject}
