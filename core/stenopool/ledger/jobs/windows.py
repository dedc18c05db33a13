"""This module adds a job's windows as steps, and holds back those that must wait for something.

A window is held until the job's language is known or, if the job wants context, until the window before it
has been stitched.
"""

import sqlalchemy as sa

from stenopool.errors import StenopoolError
from stenopool.ledger.database import Transaction
from stenopool.ledger.jobs.locking import LockedJob
from stenopool.ledger.queue.scheduling import next_window_turn
from stenopool.ledger.queue.steps import NOT_YET_TRIED, add_steps, arrival_turn, is_kind
from stenopool.ledger.schema import jobs, phrases, steps, voices
from stenopool.pipeline.block import Block
from stenopool.pipeline.step_kinds import DIARIZE, PREPARE, TRANSCRIBE, WINDOW_KINDS, StepKind
from stenopool.pipeline.window import Window
from stenopool.text.stitch import Stitcher

LANGUAGE_DETECTION_WINDOWS = 3
# Preparing pauses when a job whose windows run one at a time has this many waiting.
_MAX_AHEAD_WITH_CONTEXT = 16


def is_window_of(job_id: str, kind: StepKind = TRANSCRIBE) -> sa.ColumnElement[bool]:
    return sa.and_(steps.c.job_id == job_id, is_kind(kind))


def add_windows(tx: Transaction, job: LockedJob, block: Block) -> None:
    """Add the steps of each of the block's windows, and move the job's checkpoint past it."""
    numbered = dict(enumerate(block.windows, start=job.checkpoint.windows))
    if job.undiarized_samples is not None:
        _add_diarize_steps(tx, job, _unfinished(tx, job, DIARIZE, numbered))
    numbered = _unfinished(tx, job, TRANSCRIBE, numbered)
    turn = next_window_turn(tx, job, TRANSCRIBE)
    job.checkpoint, job.prepared, job.expected_samples = block.checkpoint, block.last, block.expected
    rows = []
    for number, window in numbered.items():
        state = "waiting" if number < _claimable_count(job) else "held"
        rows.append(job.new_step(TRANSCRIBE, number, turn, tx.now) | {"window": window, "state": state})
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
    _release(tx, job, TRANSCRIBE, ready)


def first_undiarized(tx: Transaction, job: LockedJob) -> int:
    """Return the number of the first window whose audio is still needed for diarizing."""
    first = sa.select(steps.c.number).where(is_window_of(job.id, DIARIZE), steps.c.state != "done")
    found = tx.sql.scalar(first.order_by(steps.c.number).limit(1)) if job.undiarized_samples else None
    return job.checkpoint.windows if found is None else int(found)


def blocks_ending_in(tx: Transaction, job: LockedJob, first: int, stop: int) -> list[str]:
    """Return the keys of the blocks whose last window is among these, of a job that is diarized."""
    among = sa.select(steps.c.window).where(
        is_window_of(job.id, DIARIZE), steps.c.number.between(first, stop - 1)
    )
    return [window.block for window in tx.sql.scalars(among) if window.ends_block] if first < stop else []


def move_to_model(tx: Transaction, job: LockedJob, model: str) -> None:
    """Give the job and its open steps to another model. Its windows wait again, with no attempt counted."""
    is_open = (steps.c.job_id == job.id) & (steps.c.state != "done")
    first_turn = tx.sql.scalar(sa.select(sa.func.min(steps.c.turn)).where(is_open, is_window_of(job.id))) or 0
    turns_taken, job.model, job.next_turn = job.next_turn - first_turn, model, 0
    front = next_window_turn(tx, job, TRANSCRIBE)  # Each model's lane counts its turns by itself.
    job.next_turn = front + turns_taken
    tx.sql.execute(jobs.update().where(jobs.c.id == job.id).values(model=model))
    tx.sql.execute(steps.update().where(is_open).values(model=model))
    moved = steps.update().where(is_open, is_window_of(job.id))
    tx.sql.execute(moved.values(turn=steps.c.turn - first_turn + front, state="held", **NOT_YET_TRIED))


def is_far_ahead(job: LockedJob) -> bool:
    """Say whether preparing should pause, because the job's windows run one at a time and enough wait."""
    waiting = job.checkpoint.windows - job.stitched_windows
    return not job.options.no_context and waiting > _MAX_AHEAD_WITH_CONTEXT


def release_next_in_order(tx: Transaction, job: LockedJob) -> None:
    """Release the next window of a job that wants context, and resume preparing if that was paused."""
    release_windows(tx, job)
    if not is_far_ahead(job):
        _release(tx, job, PREPARE)


def _release(tx: Transaction, job: LockedJob, kind: StepKind, *conditions: sa.ColumnElement[bool]) -> None:
    held = steps.update().where(steps.c.job_id == job.id, is_kind(kind), steps.c.state == "held", *conditions)
    if tx.sql.execute(held.values(state="waiting", ready_at=tx.now)).rowcount:
        tx.gave_work(kind.name, job.model)


def _claimable_count(job: LockedJob) -> int:
    """Return how many of the job's first windows have nothing to wait for."""
    count = job.checkpoint.windows
    if job.language is None and not job.options.multilingual:
        count = LANGUAGE_DETECTION_WINDOWS if count >= LANGUAGE_DETECTION_WINDOWS or job.prepared else 0
    return count if job.options.no_context else min(count, job.stitched_windows + 1)


def _add_diarize_steps(tx: Transaction, job: LockedJob, numbered: dict[int, Window]) -> None:
    """Add a diarize step for each window. These wait neither for the language nor for each other."""
    turns = enumerate(numbered.items(), start=arrival_turn(tx.now))
    add_steps(
        tx, [job.new_step(DIARIZE, n, turn, tx.now) | {"window": window} for turn, (n, window) in turns]
    )
    job.undiarized_samples = (job.undiarized_samples or 0) + sum(
        window.length for window in numbered.values()
    )


def _unfinished(
    tx: Transaction, job: LockedJob, kind: StepKind, windows: dict[int, Window]
) -> dict[int, Window]:
    """Leave out the windows that an earlier run finished, since a retry cuts the whole recording again."""
    numbered = dict(windows)
    done = sa.select(*steps.c["number", "window"]).where(
        is_window_of(job.id, kind), steps.c.number.in_(windows)
    )
    for number, old in tx.sql.execute(done) if job.run else []:
        new = numbered.pop(number)
        if (new.start, new.end, new.channel) != (old.start, old.end, old.channel):
            message = (
                "This release cuts the recording in other places than the first run did. Submit it again."
            )
            raise StenopoolError("cannot_resume", message)
    return numbered


def discard_windows(tx: Transaction, job: LockedJob) -> None:
    """Drop the windows of a job that has published nothing, with their results, so that it can start over."""
    for table in (phrases, voices):
        tx.sql.execute(table.delete().where(table.c.job_id == job.id))
    tx.sql.execute(steps.delete().where(steps.c.job_id == job.id, is_kind(*WINDOW_KINDS)))
    job.language, job.stitcher, job.stitched_windows = job.options.language, Stitcher(), 0
