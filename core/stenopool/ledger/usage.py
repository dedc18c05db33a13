"""This module reads each tenant's usage by day and model, and holds it against the tenant's limits."""

from collections.abc import Mapping
from datetime import UTC, date, datetime

import sqlalchemy as sa

from stenopool.audit import DailyUsage
from stenopool.errors import printable
from stenopool.ledger.database import Database, Transaction
from stenopool.ledger.schema import jobs, tenants, usage


class UsageBook:
    def __init__(self, database: Database) -> None:
        self._database = database

    def between(self, first: date, last: date, tenant: str | None = None) -> list[DailyUsage]:
        key = usage.c["day", "tenant", "model"]
        sums = sa.func.sum(usage.c.jobs), sa.func.sum(usage.c.audio_seconds)
        query = sa.select(*key, *sums).where(usage.c.day.between(first, last))
        query = query.filter_by(tenant=printable(tenant)) if tenant else query
        with self._database.reading() as sql:
            rows = sql.execute(query.group_by(*key).order_by(*key))
            return [DailyUsage(row.day, row.tenant, row.model, int(row[3]), round(row[4], 3)) for row in rows]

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


def add_usage(tx: Transaction, seconds_by_tenant: Mapping[str, float]) -> None:
    for tenant, seconds in sorted(seconds_by_tenant.items()):
        total = tenants.c.audio_seconds + seconds
        tx.sql.execute(tenants.update().filter_by(name=tenant).values(audio_seconds=total))
