"""This module adds a job's windows as steps, and holds back those that must wait for something.

A window is held until the job's language is known or, if the job wants context, until the window before it
has been stitched.
"""

import sqlalchemy as sa

from stenopool.errors import StenopoolError
from stenopool.ledger.database import Transaction
from stenopool.ledger.jobs.locking import LockedJob
from stenopool.ledger.queue.scheduling import next_window_turn
from stenopool.ledger.queue.steps import add_steps, is_kind
from stenopool.ledger.schema import jobs, steps
from stenopool.pipeline.block import Block
from stenopool.pipeline.window import Window

LANGUAGE_DETECTION_WINDOWS = 3
# A job whose windows run one at a time needs no more of them ready than this.
_MAX_AHEAD_WITH_CONTEXT = 16


def is_window_of(job_id: str) -> sa.ColumnElement[bool]:
    return sa.and_(steps.c.job_id == job_id, is_kind("transcribe"))


def add_windows(tx: Transaction, job: LockedJob, block: Block) -> None:
    """Add a transcribe step for each of the block's windows, and move the job's checkpoint past it."""
    numbered = dict(enumerate(block.windows, start=job.checkpoint.windows))
    if job.run:
        _drop_finished_windows(tx, job, numbered)
    turn = next_window_turn(tx, job)
    job.checkpoint, job.prepared, job.expected_samples = block.checkpoint, block.last, block.expected
    rows = []
    for number, window in numbered.items():
        state = "waiting" if number < _claimable_count(job) else "held"
        rows.append(job.new_step("transcribe", number, turn, tx.now) | {"window": window, "state": state})
        job.pending_samples += window.length
        # The windows that detect the language share a turn, so that they land in one inference batch.
        if number >= LANGUAGE_DETECTION_WINDOWS - 1:
            turn += 1
    job.next_turn = turn
    add_steps(tx, rows)
    release_windows(tx, job)


def release_windows(tx: Transaction, job: LockedJob) -> None:
    """Let workers claim those of the job's held windows that have nothing more to wait for."""
    ready = steps.c.number.between(job.stitched_windows, _claimable_count(job) - 1)
    _release(tx, job, "transcribe", ready)


def move_to_model(tx: Transaction, job: LockedJob, model: str) -> None:
    """Give the job and its open steps to another model. Its windows wait again, with no attempt counted."""
    is_open = (steps.c.job_id == job.id) & (steps.c.state != "done")
    first_turn = tx.sql.scalar(sa.select(sa.func.min(steps.c.turn)).where(is_open, is_window_of(job.id))) or 0
    turns_taken, job.model, job.next_turn = job.next_turn - first_turn, model, 0
    front = next_window_turn(tx, job)  # Each model's lane counts its turns by itself.
    job.next_turn = front + turns_taken
    tx.sql.execute(jobs.update().where(jobs.c.id == job.id).values(model=model))
    tx.sql.execute(steps.update().where(is_open).values(model=model))
    fresh = {"state": "held", "worker": None, "lease_until": None, "attempts": 0, "backoffs": 0}
    moved = steps.update().where(is_open, is_window_of(job.id))
    tx.sql.execute(moved.values(turn=steps.c.turn - first_turn + front, **fresh))


def is_far_ahead(job: LockedJob) -> bool:
    """Say whether preparing should pause, because the job's windows run one at a time and enough wait."""
    waiting = job.checkpoint.windows - job.stitched_windows
    return not job.options.no_context and waiting > _MAX_AHEAD_WITH_CONTEXT


def release_next_in_order(tx: Transaction, job: LockedJob) -> None:
    """Release the next window of a job that wants context, and resume preparing if that was paused."""
    release_windows(tx, job)
    if not is_far_ahead(job):
        _release(tx, job, "prepare")


def _release(tx: Transaction, job: LockedJob, kind: str, *conditions: sa.ColumnElement[bool]) -> None:
    held = steps.update().where(steps.c.job_id == job.id, is_kind(kind), steps.c.state == "held", *conditions)
    if tx.sql.execute(held.values(state="waiting", ready_at=tx.now)).rowcount:
        tx.gave_work(kind, job.model)


def _claimable_count(job: LockedJob) -> int:
    """Return how many of the job's first windows have nothing to wait for."""
    count = job.checkpoint.windows
    if job.language is None and not job.options.multilingual:
        count = LANGUAGE_DETECTION_WINDOWS if count >= LANGUAGE_DETECTION_WINDOWS or job.prepared else 0
    return count if job.options.no_context else min(count, job.stitched_windows + 1)


def _drop_finished_windows(tx: Transaction, job: LockedJob, numbered: dict[int, Window]) -> None:
    """Remove the windows that an earlier run finished, since a retry cuts the whole recording again."""
    done = sa.select(steps.c.number, steps.c.window).where(is_window_of(job.id), steps.c.number.in_(numbered))
    for number, old in tx.sql.execute(done):
        new = numbered.pop(number)
        if (new.start, new.end, new.channel) != (old.start, old.end, old.channel):
            message = (
                "This release cuts the recording in other places than the first run did. Submit it again."
            )
            raise StenopoolError("cannot_resume", message)
