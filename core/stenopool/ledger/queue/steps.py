"""This module adds and changes rows of the steps table, and holds the one check of a fencing token.

Whatever makes a step ready to claim notes that in the transaction, so that its queue is woken.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from stenopool.ledger.bulk import BulkInsert
from stenopool.ledger.database import Transaction
from stenopool.ledger.queue.claim import Claim
from stenopool.ledger.schema import steps
from stenopool.pipeline.levels import CURRENT_LEVEL, parse_kind, stored_kind, stored_kinds
from stenopool.pipeline.step_kinds import StepKind

NOT_YET_TRIED = dict.fromkeys(["worker", "lease_until", "lost_by"]) | dict.fromkeys(
    ["attempts", "backoffs", "lost_leases"], 0
)

_WITH_IDS = steps.c.id.in_(sa.bindparam("ids", expanding=True))
_MARK_DONE = steps.update().where(_WITH_IDS).values(state="done", lease_until=None)
_LOCK = sa.select(steps.c.id, steps.c.token, steps.c.state).where(_WITH_IDS).with_for_update()
_insert = BulkInsert(steps)


def is_kind(*kinds: StepKind) -> sa.ColumnElement[bool]:
    """Return the condition that a step is of one of these kinds, at any level that is known here."""
    return steps.c.kind.in_([stored for kind in kinds for stored in stored_kinds(kind.name)])


def arrival_turn(now: datetime) -> int:
    """Return a turn that puts a step behind all those that arrived before it."""
    return int(now.timestamp() * 1e6)


def new_step(kind: StepKind, tenant: str, turn: int, now: datetime, level: int) -> dict[str, Any]:
    """Return the row of a waiting step that has no model and no priority. The caller adds its owner."""
    lane = {"kind": stored_kind(kind.name, level), "model": "", "short": False, "rank": 0}
    counters = {"number": 0, "token": 0, "attempts": 0, "backoffs": 0}
    return lane | counters | {"tenant": tenant, "turn": turn, "state": "waiting", "ready_at": now}


def add_steps(tx: Transaction, rows: Sequence[dict[str, Any]]) -> None:
    _insert(tx.sql, rows)
    for kind, model in {(row["kind"], row["model"]) for row in rows if row["state"] == "waiting"}:
        note_ready(tx, kind, model)


def note_ready(tx: Transaction, stored: str, model: str) -> None:
    """Note that a step of this stored kind is ready. Steps of a later release are left to its own timers."""
    kind, level = parse_kind(stored)
    if level <= CURRENT_LEVEL:
        tx.gave_work(kind, model)


def live_claims(tx: Transaction, claims: Sequence[Claim]) -> list[Claim]:
    """Lock the claims' steps, and return the claims whose fencing token is still the latest."""
    current = set(map(tuple, tx.sql.execute(_LOCK, {"ids": [claim.step for claim in claims]})))
    return [claim for claim in claims if (claim.step, claim.token, "leased") in current]


def mark_done(tx: Transaction, claims: Sequence[Claim]) -> None:
    tx.sql.execute(_MARK_DONE, {"ids": [claim.step for claim in claims], "done_at": tx.now})


def requeue(tx: Transaction, step: int, delay: timedelta = timedelta(), **changes: Any) -> None:
    """Put a step at the back of its queue with no attempts counted, which voids any claim on it."""
    due = tx.now + delay
    update = steps.update().where(steps.c.id == step)
    update = update.values(
        NOT_YET_TRIED | {"state": "waiting", "ready_at": due, "turn": arrival_turn(due)} | changes
    )
    row = tx.sql.execute(update.returning(*steps.c["kind", "model", "state"])).one()
    if row.state == "waiting" and not delay:
        note_ready(tx, row.kind, row.model)
