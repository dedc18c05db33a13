"""This module keeps each tenant's usage by day and model, and holds it against the tenant's limits."""

from collections.abc import Mapping
from datetime import UTC, date, datetime

import sqlalchemy as sa

from stenopool.audit import Usage
from stenopool.errors import printable
from stenopool.ledger.database import Database, Transaction
from stenopool.ledger.schema import jobs, tenants, usage


class UsageBook:
    def __init__(self, database: Database) -> None:
        self._database = database

    def between(self, first: date, last: date, tenant: str | None = None) -> list[Usage]:
        query = sa.select(*usage.c["day", "tenant", "model", "jobs", "audio_seconds"]).where(
            usage.c.day.between(first, last)
        )
        query = query.filter_by(tenant=printable(tenant)) if tenant else query
        with self._database.reading() as sql:
            rows = sql.execute(query.order_by(*usage.c["day", "tenant", "model"]))
            return [
                Usage(row.day, row.tenant, row.model, row.jobs, round(row.audio_seconds, 3)) for row in rows
            ]

    def is_month_spent(self, tenant: str) -> bool:
        """Say whether the tenant has used the audio hours that it may use in this calendar month."""
        since = usage.c.day >= datetime.now(UTC).date().replace(day=1)
        with self._database.reading() as sql:
            limits = sql.scalar(sa.select(tenants.c.limits).filter_by(name=tenant))
            if not (limits and limits.audio_hours_per_month):
                return False
            used = sql.scalar(
                sa.select(sa.func.sum(usage.c.audio_seconds)).filter_by(tenant=tenant).where(since)
            )
        return bool((used or 0) >= 3600 * limits.audio_hours_per_month)

    def stored_bytes(self, tenant: str) -> int:
        is_stored = jobs.c.stored_bytes > sa.literal_column("0")
        with self._database.reading() as sql:
            return int(
                sql.scalar(
                    sa.select(sa.func.sum(jobs.c.stored_bytes)).filter_by(tenant=tenant).where(is_stored)
                )
                or 0
            )


def add_usage(tx: Transaction, used: Mapping[tuple[str, str], tuple[int, float]]) -> None:
    """Add jobs and seconds for each tenant and model. The tenant's row is the lock on its rows here."""
    for (tenant, model), (count, seconds) in sorted(used.items()):
        total = tenants.c.audio_seconds + seconds
        tx.sql.execute(tenants.update().filter_by(name=tenant).values(audio_seconds=total))
        place = {"tenant": tenant, "day": tx.now.astimezone(UTC).date(), "model": model}
        more = {"jobs": usage.c.jobs + count, "audio_seconds": usage.c.audio_seconds + seconds}
        if not tx.sql.execute(usage.update().filter_by(**place).values(more)).rowcount:
            tx.sql.execute(usage.insert(), place | {"jobs": count, "audio_seconds": seconds})
