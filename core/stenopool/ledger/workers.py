"""This module records which workers are alive, what each serves, and how much they get done."""

from dataclasses import dataclass, fields
from datetime import datetime, timedelta

import sqlalchemy as sa

from stenopool.ledger.database import Database, Transaction
from stenopool.ledger.schema import IS_WAITING, steps, throughput, workers
from stenopool.pipeline.levels import CURRENT_LEVEL
from stenopool.pipeline.step_kinds import Role

KEPT_MINUTES = 24 * 60
_MINUTE = timedelta(minutes=1)


@dataclass(frozen=True)
class WorkerEntry:
    id: str
    roles: list[Role]
    model: str | None
    device: str | None
    speed: float  # The multiple of real time at which the worker transcribed in about the last minute.
    started_at: datetime
    seen_at: datetime


@dataclass(frozen=True)
class Minute:
    start: datetime
    audio_seconds: float


class Workers:
    def __init__(self, database: Database, lease_seconds: float) -> None:
        self._database = database
        self._lease = timedelta(seconds=lease_seconds)

    def report(
        self,
        worker: str,
        roles: list[Role],
        model: str | None,
        device: str | None,
        speed: float = 0,
        audio_seconds: float = 0,
    ) -> None:
        """Record that a worker is alive. `audio_seconds` is what it has done since its last report."""
        with self._database.writing() as tx:
            if audio_seconds:
                _add_throughput(tx, worker, audio_seconds)
            row = {
                "roles": roles,
                "model": model,
                "device": device,
                "speed": speed,
                "level": CURRENT_LEVEL,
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

    def throughput(self, span: timedelta) -> list[Minute]:
        summed = sa.select(throughput.c.minute, sa.func.sum(throughput.c.audio_seconds))
        with self._database.reading() as sql:
            first = _minute_of(sql.execute(sa.select(self._database.clock)).scalar_one()) - span + _MINUTE
            done = dict(
                sql.execute(summed.where(throughput.c.minute >= first).group_by(throughput.c.minute)).all()
            )
        starts = (first + number * _MINUTE for number in range(span // _MINUTE))
        return [Minute(start, round(done.get(start, 0), 1)) for start in starts]

    def drop_old_throughput(self) -> None:
        with self._database.writing() as tx:
            tx.sql.execute(throughput.delete().where(throughput.c.minute < tx.now - KEPT_MINUTES * _MINUTE))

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


def _minute_of(moment: datetime) -> datetime:
    return moment.replace(second=0, microsecond=0)


def _add_throughput(tx: Transaction, worker: str, seconds: float) -> None:
    key = {"minute": _minute_of(tx.now), "worker": worker}
    more = throughput.update().filter_by(**key).values(audio_seconds=throughput.c.audio_seconds + seconds)
    if not tx.sql.execute(more).rowcount:
        tx.sql.execute(throughput.insert().values(audio_seconds=seconds, **key))
