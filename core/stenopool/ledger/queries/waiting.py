"""This module says why a job or a batch waits: for a service that is down, or for a missing worker."""

from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import JSONB

from stenopool.job import ROLES
from stenopool.ledger.database import AnyRow, Database
from stenopool.ledger.queries.handed_over import HANDED_OVER
from stenopool.ledger.schema import jobs, workers
from stenopool.pipeline.step_kinds import Role

REDIS_DOWN = "Redis is unavailable, so workers look for work only once a second."


def fleet_columns(database: Database, table: sa.Table) -> list[sa.Label[Any]]:
    """Return a column for each role that says whether a live worker can take the row's steps.

    They are read with the job or the batch, so that a poll is one query.
    """
    alive = sa.exists().where(workers.c.alive_until >= database.clock)
    able = alive.where(workers.c.level >= table.c.level)
    handed_over = sa.select(HANDED_OVER.c.model).where(
        HANDED_OVER.c.job_id == jobs.c.id if table is jobs else HANDED_OVER.c.batch_id == table.c.id,
        ~alive.where(workers.c.model == HANDED_OVER.c.model).correlate(HANDED_OVER),
    )
    return [
        handed_over.order_by(HANDED_OVER.c.model).limit(1).correlate(table).label("unserved_model"),
        *(
            able.where(
                workers.c.model == table.c.model if role == "transcribe" else _has_role(database, role)
            ).label(f"has_{role}_worker")
            for role in ROLES
        ),
        alive.where(workers.c.level < table.c.level).label("has_older_worker"),
    ]


def waiting_for(
    database: Database, row: AnyRow, needed: Iterable[Role], outage: str | None, *, has_queued: bool
) -> str | None:
    """Return the causes of an active job's or batch's wait. `outage` is one that its own steps have met."""
    if database.write_failure:  # Then no worker can show that it is alive.
        return database.write_failure
    causes = [_missing_worker(row, needed), outage]
    if database.tickets and database.tickets.are_down and (has_queued or any(causes)):
        causes.append(REDIS_DOWN)
    return " ".join(filter(None, causes)) or None


def _missing_worker(row: AnyRow, needed: Iterable[Role]) -> str | None:
    """Return a sentence about the first of the needed roles that no live worker can fill."""
    role = next((role for role in needed if not getattr(row, f"has_{role}_worker")), None)
    if role is None:
        return f"No worker serves the model {row.unserved_model}." if row.unserved_model else None
    duty = f"serves the model {row.model}" if role == "transcribe" else f"has the {role} role"
    return f"No worker {'that is new enough ' if row.has_older_worker else ''}{duty}."


def _has_role(database: Database, role: Role) -> sa.ColumnElement[bool]:
    if database.is_sqlite:
        roles = sa.func.json_each(workers.c.roles).table_valued("value")
        return sa.exists().where(roles.c.value == role).correlate(workers)
    return sa.cast(workers.c.roles, JSONB).op("?", is_comparison=True)(sa.cast(role, sa.Text))
