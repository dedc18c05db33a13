"""Results of steps. Each is written with the state that follows from it, and only under a live lease."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import sqlalchemy as sa

from stenopool.errors import StenopoolError
from stenopool.ledger.bulk import BulkInsert
from stenopool.ledger.database import Database, Transaction
from stenopool.ledger.jobs.locking import LockedJob, add_steps, end, fence, lock, save
from stenopool.ledger.queue.claim import Claim
from stenopool.ledger.queue.scheduling import FETCHED_TURN, next_block_turn, next_window_turn
from stenopool.ledger.queue.steps import arrival_turn, finish
from stenopool.ledger.schema import jobs, segments, steps
from stenopool.pipeline.block import Block
from stenopool.pipeline.window import SAMPLE_RATE, Window, WindowResult
from stenopool.storage.sources import Source
from stenopool.transcript import Notice, Segment

LANGUAGE_DETECTION_WINDOWS = 3
# A job whose windows run one at a time needs no more of them ready.
_AHEAD_IN_ORDER = 16
_ALMOST_DONE = 0.99
_PACE_SECONDS = 60

_SEGMENT_FIELDS = [column.name for column in fields(Segment)]
_PARK = steps.update().where(steps.c.id == sa.bindparam("step"))
_PARKED = sa.select(*steps.c["job_id", "number", "window", "reading"]).where(
    steps.c.job_id.in_(sa.bindparam("ids", expanding=True)), steps.c.reading.is_not(None)
)
_publish = BulkInsert(segments)

_Read = dict[int, tuple[Window, WindowResult]]


@dataclass
class CommitResult:
    accepted: int = 0  # The other claims had lost their lease.
    finished: bool = False  # A job's transcript is complete.
    audio_seconds: float = 0  # In the windows that were accepted.
    unneeded_blocks: list[str] = field(default_factory=list)


class Commits:
    def __init__(self, database: Database) -> None:
        self._database = database

    def start(self, claim: Claim) -> None:
        """Apart from the claim, which must not wait for a job's lock while it holds a step's."""
        with self._database.writing() as tx:
            job = lock(tx, [claim.owner]).get(claim.owner)
            if job and job.state == "queued":
                job.state, job.started_at = "running", tx.now
                save(tx, [job])

    def fetched(self, claim: Claim, source: Source) -> bool:
        """Record the stored copy of a web address, in place of the address with its credentials."""
        with self._database.writing() as tx:
            locked, live = fence(tx, [claim])
            if live:
                job = locked[claim.owner]
                finish(tx, live)
                tx.sql.execute(jobs.update().where(jobs.c.id == job.id).values(source=source))
                add_steps(tx.sql, [job.new_step("prepare", job.run, FETCHED_TURN, tx.now)])
            return bool(live)

    def add_block(self, claim: Claim, block: Block, source: Source) -> CommitResult:
        """Add a block's windows, pin the source that they came from, and queue the next block."""
        with self._database.writing() as tx:
            locked, live = fence(tx, [claim])
            if not live:
                return CommitResult()
            job = locked[claim.job.id]
            _add_windows(tx, job, block)
            _open_windows(tx, job)
            _continue_prepare(tx, job, claim)
            _warn(tx, job, block.warnings)
            if source != claim.job.source:
                tx.sql.execute(jobs.update().where(jobs.c.id == job.id).values(source=source))
            return CommitResult(accepted=1, finished=_advance(tx, [job], []))

    def language_windows(self, job_id: str) -> list[Window]:
        """The windows that settle the language. They are always the same, so the vote is too."""
        first = sa.select(steps.c.window).where(
            _windows_of(job_id), steps.c.number < LANGUAGE_DETECTION_WINDOWS
        )
        with self._database.reading() as sql:
            return list(sql.scalars(first.order_by(steps.c.number)))

    def set_language(self, job_id: str, language: str) -> str:
        """Record the first vote, free the other windows, and return the language that holds."""
        with self._database.writing() as tx:
            job = lock(tx, [job_id]).get(job_id)
            if job and job.language is None:
                job.language = language
                _open_windows(tx, job)
                save(tx, [job])
            return (job and job.language) or language

    def add_results(self, readings: Sequence[tuple[Claim, WindowResult]]) -> CommitResult:
        """Finish windows, and publish those that now follow on from what is published."""
        with self._database.writing() as tx:
            locked, live = fence(tx, [claim for claim, _ in readings])
            by_step = {claim.step: reading for claim, reading in readings}
            fresh: dict[str, _Read] = defaultdict(dict)
            for claim in live:
                assert claim.window
                fresh[claim.job.id][claim.number] = (claim.window, by_step[claim.step])
                job = locked[claim.job.id]
                job.unread_samples -= claim.window.length
                job.pace = job.pace or [(claim.at.timestamp(), job.progress)]
            changed = [locked[job_id] for job_id in fresh]
            committed = CommitResult(
                len(live), audio_seconds=sum(c.window.length for c in live if c.window) / SAMPLE_RATE
            )
            published = _stitch(tx, changed, fresh, committed)
            finish(tx, live)
            early = [claim for claim in live if claim.number >= locked[claim.job.id].stitched]
            if early:
                tx.sql.execute(
                    _PARK, [{"step": claim.step, "reading": by_step[claim.step]} for claim in early]
                )
            committed.finished = _advance(tx, changed, published)
            return committed

    def exported(self, claim: Claim) -> None:
        with self._database.writing() as tx:
            locked, live = fence(tx, [claim])
            if live:
                finish(tx, live)
                end(tx, list(locked.values()), "succeeded")
                save(tx, locked.values())

    def cleaned(self, claim: Claim) -> None:
        with self._database.writing() as tx:
            finish(tx, fence(tx, [claim])[1])


def _windows_of(job_id: str) -> sa.ColumnElement[bool]:
    return sa.and_(steps.c.job_id == job_id, steps.c.kind == "transcribe")


def _add_windows(tx: Transaction, job: LockedJob, block: Block) -> None:
    numbered = dict(enumerate(block.windows, start=job.checkpoint.windows))
    if job.run:
        _drop_those_done(tx, job, numbered)
    turn = next_window_turn(tx, job)
    job.checkpoint, job.prepared, job.expected_samples = block.checkpoint, block.last, block.expected
    rows = []
    for number, window in numbered.items():
        state = "waiting" if number < _claimable(job) else "held"
        rows.append(job.new_step("transcribe", number, turn, tx.now) | {"window": window, "state": state})
        job.unread_samples += window.length
        turn += number >= LANGUAGE_DETECTION_WINDOWS - 1  # The voters share a turn, to land in one batch.
    job.next_turn = turn
    if rows:
        tx.sql.execute(steps.insert(), rows)


def _drop_those_done(tx: Transaction, job: LockedJob, numbered: dict[int, Window]) -> None:
    """A retry cuts the recording again, and keeps the windows that earlier runs finished."""
    done = sa.select(steps.c.number, steps.c.window).where(_windows_of(job.id), steps.c.number.in_(numbered))
    for number, old in tx.sql.execute(done):
        new = numbered.pop(number)
        if (new.start, new.end, new.channel) != (old.start, old.end, old.channel):
            message = (
                "This release cuts the recording in other places than the first run did. Submit it again."
            )
            raise StenopoolError("cannot_resume", message)


def _claimable(job: LockedJob) -> int:
    """How many of the job's first windows have nothing to wait for."""
    count = job.checkpoint.windows
    if job.language is None and not job.options.multilingual:
        count = LANGUAGE_DETECTION_WINDOWS if count >= LANGUAGE_DETECTION_WINDOWS or job.prepared else 0
    return count if job.options.no_context else min(count, job.stitched + 1)


def _open_windows(tx: Transaction, job: LockedJob) -> None:
    held = steps.update().where(_windows_of(job.id), steps.c.state == "held")
    free = held.where(steps.c.number >= job.stitched, steps.c.number < _claimable(job))
    tx.sql.execute(free.values(state="waiting", ready_at=tx.now))


def _far_ahead(job: LockedJob) -> bool:
    return not job.options.no_context and job.checkpoint.windows - job.stitched > _AHEAD_IN_ORDER


def _continue_prepare(tx: Transaction, job: LockedJob, claim: Claim) -> None:
    if job.prepared:
        finish(tx, [claim])
        return
    # `worker` stays set: that process has the recording open at the right place.
    state = "held" if _far_ahead(job) else "waiting"
    again = {"state": state, "lease_until": None, "attempts": 0, "setbacks": 0, "ready_at": tx.now}
    tx.sql.execute(_PARK, again | {"step": claim.step, "turn": next_block_turn(tx, job)})


def _stitch(
    tx: Transaction, changed: Sequence[LockedJob], fresh: Mapping[str, _Read], committed: CommitResult
) -> list[dict[str, Any]]:
    published = []
    moving = [job for job in changed if job.stitched in fresh[job.id]]
    all_parked = _parked(tx, moving)
    for job in moving:
        read, parked, first, warnings = fresh[job.id], all_parked[job.id], job.stitched, []
        while entry := read.get(job.stitched) or parked.get(job.stitched):
            window, reading = entry
            new_segments, new_warnings = job.stitch.add(window, reading, job.options)
            published += _rows(job, new_segments)
            warnings += new_warnings
            committed.unneeded_blocks += [window.block] * window.ends_block
            job.stitched += 1
        if parked:
            used = steps.c.number.between(first, job.stitched - 1) & steps.c.reading.is_not(None)
            tx.sql.execute(steps.update().where(_windows_of(job.id), used).values(reading=None))
        _warn(tx, job, warnings)
        if not job.options.no_context:
            _open_next_in_order(tx, job)
    return published


def _parked(tx: Transaction, moving: Sequence[LockedJob]) -> dict[str, _Read]:
    """The readings that came before their turn, by job."""
    found: dict[str, _Read] = defaultdict(dict)
    for job_id, number, window, reading in tx.sql.execute(_PARKED, {"ids": [job.id for job in moving]}):
        found[job_id][number] = (window, reading)
    return found


def _open_next_in_order(tx: Transaction, job: LockedJob) -> None:
    _open_windows(tx, job)
    if not _far_ahead(job):
        paused = steps.update().where(
            steps.c.job_id == job.id, steps.c.kind == "prepare", steps.c.state == "held"
        )
        tx.sql.execute(paused.values(state="waiting", ready_at=tx.now))


def _rows(job: LockedJob, new_segments: list[Segment]) -> list[dict[str, Any]]:
    if new_segments and job.language is None:  # A multilingual job is listed under its first language.
        job.language = new_segments[0].language
    return [{"job_id": job.id} | {name: getattr(s, name) for name in _SEGMENT_FIELDS} for s in new_segments]


def _advance(tx: Transaction, changed: Sequence[LockedJob], published: list[dict[str, Any]]) -> bool:
    """Save the jobs with their segments and progress. True if one of them is now complete."""
    complete = [job for job in changed if job.transcribed]
    for job in changed:
        job.progress = max(job.progress, _progress(job))
        if job.pace and tx.now.timestamp() - job.pace[-1][0] > _PACE_SECONDS:
            job.pace = [job.pace[-1], (tx.now.timestamp(), job.progress)]
    for job in complete:
        published += _rows(job, job.stitch.finish(job.options))
        if not job.stitch.published:
            job.language = None  # Nothing was said, in any language.
    _publish(tx.sql, published)
    # A job that exports succeeds only with its export, so that "succeeded" means that the files are there.
    exporting, turn = [job for job in complete if job.options.output], arrival_turn(tx.now)
    add_steps(tx.sql, [job.new_step("export", job.run, turn, tx.now) for job in exporting])
    end(tx, [job for job in complete if not job.options.output], "succeeded")
    save(tx, changed)
    return bool(complete)


def _progress(job: LockedJob) -> float:
    cursors = job.checkpoint.cursors
    done = (sum(cursor.start for cursor in cursors) - job.unread_samples) / max(len(cursors), 1)
    return min(done / max(job.expected_samples, 1), _ALMOST_DONE)


def _warn(tx: Transaction, job: LockedJob, new: Sequence[Notice]) -> None:
    if not new:
        return
    known = tx.sql.execute(sa.select(jobs.c.warnings).where(jobs.c.id == job.id)).scalar_one()
    # Only appended to, so that a stream of events can count them.
    tx.sql.execute(jobs.update().where(jobs.c.id == job.id).values(warnings=[*dict.fromkeys([*known, *new])]))
