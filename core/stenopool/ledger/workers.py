"""Which workers are alive, and what each serves."""

from dataclasses import dataclass, fields
from datetime import datetime, timedelta

import sqlalchemy as sa

from stenopool.job import Role
from stenopool.ledger.database import Database
from stenopool.ledger.schema import IS_WAITING, steps, workers


@dataclass(frozen=True)
class WorkerEntry:
    id: str
    roles: list[Role]
    model: str | None
    device: str | None
    started_at: datetime
    seen_at: datetime


class Workers:
    def __init__(self, database: Database, lease_seconds: float) -> None:
        self._database = database
        self._lease = timedelta(seconds=lease_seconds)

    def report(self, worker: str, roles: list[Role], model: str | None, device: str | None) -> None:
        with self._database.writing() as tx:
            row = {
                "roles": roles,
                "model": model,
                "device": device,
                "seen_at": tx.now,
                "alive_until": tx.now + self._lease,
            }
            if not tx.sql.execute(workers.update().where(workers.c.id == worker).values(row)).rowcount:
                tx.sql.execute(workers.insert().values(id=worker, started_at=tx.now, **row))

    def alive(self) -> list[WorkerEntry]:
        listed = sa.select(*(workers.c[column.name] for column in fields(WorkerEntry))).order_by(workers.c.id)
        with self._database.reading() as sql:
            rows = sql.execute(listed.where(workers.c.alive_until >= self._database.clock))
            return [WorkerEntry(*row) for row in rows]

    def forget(self, leaving: str | None = None) -> None:
        """Drop the silent workers and one that leaves, and free the recordings that they had open."""
        with self._database.writing() as tx:
            gone = sa.select(workers.c.id).where((workers.c.alive_until < tx.now) | (workers.c.id == leaving))
            tx.sql.execute(workers.delete().where(workers.c.id.in_(gone.with_for_update(skip_locked=True))))
            stranded = sa.select(steps.c.id).where(
                IS_WAITING, steps.c.worker.is_not(None), steps.c.worker.not_in(sa.select(workers.c.id))
            )
            tx.sql.execute(
                steps.update()
                .where(steps.c.id.in_(stranded.with_for_update(skip_locked=True)))
                .values(worker=None)
            )
