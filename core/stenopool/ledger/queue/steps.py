"""Rows of the steps table, whoever owns them."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from stenopool.job import Kind
from stenopool.ledger.database import Transaction
from stenopool.ledger.queue.claim import Claim
from stenopool.ledger.schema import IS_LEASED, steps

_DONE = (
    steps.update()
    .where(steps.c.id.in_(sa.bindparam("ids", expanding=True)))
    .values(state="done", lease_until=None)
)


def arrival_turn(now: datetime) -> int:
    """First come, first served."""
    return int(now.timestamp() * 1e6)


def new_step(kind: Kind, tenant: str, turn: int, now: datetime) -> dict[str, Any]:
    """In the one lane that a kind has if it knows neither models nor priorities."""
    lane = {"kind": kind, "model": "", "short": False, "rank": 0, "tenant": tenant, "turn": turn}
    return lane | {"number": 0, "state": "waiting", "ready_at": now, "token": 0, "attempts": 0, "setbacks": 0}


def holds(tx: Transaction, claim: Claim) -> bool:
    """Lock the step, if the claim still has its lease."""
    same = sa.select(steps.c.id).where(steps.c.id == claim.step, steps.c.token == claim.token, IS_LEASED)
    return tx.sql.scalar(same.with_for_update()) is not None


def finish(tx: Transaction, claims: Sequence[Claim]) -> None:
    tx.sql.execute(_DONE, {"ids": [claim.step for claim in claims], "done_at": tx.now})


def requeue(tx: Transaction, step: int, after: timedelta = timedelta(), *, state: str = "waiting") -> None:
    """To the back of its line, with a clean record. A claim on it is void."""
    due = tx.now + after
    fresh = {"worker": None, "lease_until": None, "attempts": 0, "setbacks": 0}
    tx.sql.execute(
        steps.update()
        .where(steps.c.id == step)
        .values(state=state, ready_at=due, turn=arrival_turn(due), **fresh)
    )
