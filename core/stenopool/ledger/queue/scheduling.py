"""This module decides which steps are claimed next.

A lane holds the waiting steps of one kind, model, size and priority. A claim takes the best priority first,
and alternates between short and long recordings, and then between tenants. Within a tenant each step has a
number, its turn, which is chosen so that jobs interleave. Every query seeks in one index, so none slows down
as the backlog grows.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import count, takewhile
from math import ceil, inf
from typing import NamedTuple

import sqlalchemy as sa

from stenopool.ledger.database import AnyRow, Transaction
from stenopool.ledger.distinct import distinct_values
from stenopool.ledger.jobs.locking import LockedJob
from stenopool.ledger.schema import IS_WAITING, steps
from stenopool.pipeline.levels import parse_kind, stored_kind, stored_kinds
from stenopool.pipeline.step_kinds import STEP_KINDS, WINDOW_KINDS, StepKind

# A recording up to this size is about one block: two minutes of 16 kHz WAV, or four of a common MP3.
SHORT_SOURCE_BYTES = 4_000_000
# This many of a tenant's long recordings take turns in preparing. More would finish late and fill memory.
ROTATING_RECORDINGS = 8
# Every 16th claim serves a low priority that has waited for five minutes, so that none starves.
OVERDUE_EVERY_CLAIMS = 16
OVERDUE_AFTER = timedelta(minutes=5)


# A downloaded recording, or a window that was handed to another model, has waited once and so goes first.
FRONT_TURN = -1
_FETCH_AHEAD = 32


class Lane(NamedTuple):
    kind: str  # This is the stored kind, so each level has lanes of its own.
    model: str
    short: bool
    rank: int


def _equal(*names: str) -> list[sa.ColumnElement[bool]]:
    return [steps.c[name] == sa.bindparam(name) for name in names]


_LANE = steps.c["model", "short", "rank"]
_TURN = steps.c["tenant", "turn", "ready_at", "id"]
_IN_LANE = [IS_WAITING, *_equal(*Lane._fields)]

# This query finds the next lane that has waiting steps, with its first step.
_NEXT_LANE = (
    sa.select(*_LANE, steps.c.ready_at)
    .where(
        IS_WAITING,
        *_equal("kind"),
        sa.tuple_(*_LANE) > sa.tuple_(*(sa.bindparam(c.name, type_=c.type) for c in _LANE)),
    )
    .order_by(*_LANE, *_TURN)
    .limit(1)
)
# This query locks a lane's next steps. A half-prepared recording stays with the worker that has it open.
_NEXT_STEPS = (
    sa.select(*steps.c["id", "tenant", "attempts", "lost_leases", "job_id", "turn", "short"])
    .where(*_IN_LANE, steps.c.ready_at <= sa.bindparam("now"))
    .where(steps.c.worker.is_(None) | (steps.c.worker == sa.bindparam("worker")))
    .order_by(*_TURN)
    .limit(sa.bindparam("limit"))
    .with_for_update(skip_locked=True)
)
_NEXT_AFTER_TENANT = _NEXT_STEPS.where(steps.c.tenant > sa.bindparam("tenant"))
_NEXT_OF_TENANT = _NEXT_STEPS.where(*_equal("tenant"))
_TENANT = distinct_values(steps.c.tenant, IS_WAITING, *_equal("kind"))
# This query gives each tenant that has steps of a kind, with the time at which the first of them is ready.
FIRST_READY = sa.select(
    _TENANT,
    sa.select(sa.func.min(steps.c.ready_at))
    .where(IS_WAITING, *_equal("kind"), steps.c.tenant == _TENANT)
    .scalar_subquery(),
).where(_TENANT.is_not(None))
_TURNS = (
    sa.select(steps.c.turn).where(*_IN_LANE, *_equal("tenant")).order_by(*_TURN).limit(sa.bindparam("limit"))
)
_WAITING_WINDOWS = sa.select(sa.func.count()).select_from(
    sa.select(steps.c.id)
    .where(IS_WAITING, *_equal("kind", "model"))
    .order_by(*_LANE)
    .limit(sa.bindparam("limit"))
    .subquery()
)
IS_AT_FRONT = steps.c.turn == sa.literal_column(str(FRONT_TURN))
_FETCHED = sa.select(sa.func.count()).where(
    IS_WAITING, IS_AT_FRONT, steps.c.window.is_(None), *_equal("model", "rank")
)


@dataclass
class _LastServed:
    claim: int = -1
    tenant: str = ""


class Scheduler:
    """Each process has its own scheduler and rotates by itself, so that claims share no row to wait for."""

    def __init__(self, prepare_ahead: int) -> None:
        self._prepare_ahead = prepare_ahead
        self._claims: defaultdict[str, Iterator[int]] = defaultdict(lambda: count(1))
        self._last_served: defaultdict[Lane, _LastServed] = defaultdict(_LastServed)

    def pick(
        self,
        tx: Transaction,
        kind: str,
        model: str | None,
        worker: str,
        limit: int,
        has_room: Callable[[str], bool],
    ) -> list[AnyRow]:
        """Lock and return the next steps, best first."""
        number, calls_out = next(self._claims[kind]), STEP_KINDS[kind].calls_out
        picked: dict[int, AnyRow] = {}
        for lane in self._in_order(self.open_lanes(tx.sql, kind, model), number, tx.now):
            served, leads = self._last_served[lane], not picked
            wanted = {"now": tx.now, "worker": worker, "limit": limit, **lane._asdict()}
            if calls_out:  # One tenant may have a great many steps that are backed off, or cannot be taken.
                query, tenants = _NEXT_OF_TENANT, [*filter(has_room, _ready_tenants(tx, lane, served.tenant))]
            else:
                query, tenants = _NEXT_AFTER_TENANT, [*dict.fromkeys([served.tenant, ""])]
            for tenant in tenants:
                if len(picked) < limit:
                    picked |= {row.id: row for row in tx.sql.execute(query, wanted | {"tenant": tenant})}
            if picked and leads:
                served.claim, served.tenant = number, next(iter(picked.values())).tenant
        return list(picked.values())[:limit]

    def open_lanes(self, sql: sa.Connection, kind: str, model: str | None) -> dict[Lane, datetime]:
        """Return the lanes that may be served, each with the time since which its first step has waited."""
        lanes, makes = dict(_lanes(sql, kind, model)), STEP_KINDS[kind].makes
        if makes == "downloads":  # Otherwise a long list of addresses would be copied far ahead of its turn.
            return {
                lane: since
                for lane, since in lanes.items()
                if sql.execute(_FETCHED, lane._asdict()).scalar_one() < _FETCH_AHEAD
            }
        if makes != "windows":
            return lanes
        # Short recordings have twice the room, so that long ones never shut them out.
        room = {False: self._prepare_ahead, True: 2 * self._prepare_ahead}
        waiting = {
            (kind, model): _count_waiting_windows(sql, parse_kind(kind)[1], model, limit=room[True])
            for kind, model in {(lane.kind, lane.model) for lane in lanes}
        }
        return {
            lane: since for lane, since in lanes.items() if waiting[lane.kind, lane.model] < room[lane.short]
        }

    def _in_order(self, lanes: dict[Lane, datetime], number: int, now: datetime) -> list[Lane]:
        def precedence(lane: Lane) -> tuple[float, int, bool]:
            overdue = number % OVERDUE_EVERY_CLAIMS == 0 and now - lanes[lane] > OVERDUE_AFTER
            return -inf if overdue else lane.rank, self._last_served[lane].claim, not lane.short

        return sorted(lanes, key=precedence)


def inference_batch(picked: list[AnyRow], limit: int, replicas: int) -> list[AnyRow]:
    """Return one replica's share of the steps, so that no core idles at a job's end.

    Steps of one turn stay together where they fit.
    """
    size = min(limit, ceil(len(picked) / replicas))
    if clips := len(list(takewhile(lambda row: row.short, picked))):
        size = min(size, max(clips, limit // 2))  # A clip waits for its batch-mates, so it gets fewer.
    turns = [(row.job_id, row.turn) for row in picked]
    ends = [n for n in range(1, min(limit, len(turns)) + 1) if turns[n - 1] not in turns[n : n + 1]]
    return picked[: min(ends, key=lambda end: (abs(end - size), -end), default=size)]


def _ready_tenants(tx: Transaction, lane: Lane, last_served: str) -> list[str]:
    """Return the tenants that have a step of the lane's kind ready, beginning after the last one served."""
    ready = (tenant for tenant, since in tx.sql.execute(FIRST_READY, {"kind": lane.kind}) if since <= tx.now)
    return sorted(ready, key=lambda tenant: (tenant <= last_served, tenant))


def _count_waiting_windows(sql: sa.Connection, level: int, model: str, limit: int) -> int:
    """Count the waiting steps of the kind that is furthest behind, since each keeps audio in storage."""
    each = ({"kind": stored_kind(kind.name, level), "model": model, "limit": limit} for kind in WINDOW_KINDS)
    return max(sql.execute(_WAITING_WINDOWS, wanted).scalar_one() for wanted in each)


def _lanes(sql: sa.Connection, kind: str, model: str | None) -> Iterator[tuple[Lane, datetime]]:
    for stored in stored_kinds(kind):
        lane = Lane(stored, model or "", short=False, rank=-(2**15))
        while (row := sql.execute(_NEXT_LANE, lane._asdict()).first()) and model in (None, row.model):
            lane = Lane(stored, row.model, row.short, row.rank)
            yield lane, row.ready_at


def next_block_turn(tx: Transaction, job: LockedJob, kind: StepKind) -> int:
    """Return a turn behind the other recordings in rotation, and ahead of those that wait to join it."""
    return max(_first_turns(tx, job, kind, ROTATING_RECORDINGS - 1), default=0)


def next_window_turn(tx: Transaction, job: LockedJob, kind: StepKind) -> int:
    """Return the turn of the job's next window.

    The turn lies behind the lane's front by the number of the job's waiting windows, at most. So a job that
    was idle cannot jump the queue, and one that was busy is not punished for it.
    """
    front = min(_first_turns(tx, job, kind, 1), default=job.next_turn)
    in_line = max(job.checkpoint.windows - job.stitched_windows, 0)
    return min(max(job.next_turn, front), front + in_line)


def _first_turns(tx: Transaction, job: LockedJob, kind: StepKind, limit: int) -> list[int]:
    lane = Lane(stored_kind(kind.name, job.level), job.model, job.short, -job.options.priority)
    return list(tx.sql.scalars(_TURNS, {"tenant": job.tenant, "limit": limit, **lane._asdict()}))
