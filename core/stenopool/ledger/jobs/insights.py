"""This module stores what a language model has made of a job, and queues the step that asks for more."""

from collections.abc import Collection, Sequence
from datetime import datetime

import sqlalchemy as sa

from stenopool.errors import Conflict
from stenopool.insights import MISSING, Part, Parts
from stenopool.ledger.database import Database, Transaction
from stenopool.ledger.jobs.exports import files_of
from stenopool.ledger.jobs.locking import (
    LockedJob,
    continue_after_transcript,
    lock_claimed_jobs,
    lock_job_or_raise,
    queue_again,
    save_jobs,
)
from stenopool.ledger.jobs.publishing import warnings_of
from stenopool.ledger.queries.insights import HAS_OPEN_STEP, read_parts
from stenopool.ledger.queue.claim import Claim
from stenopool.ledger.queue.steps import is_kind, mark_done
from stenopool.ledger.schema import insights, jobs, steps
from stenopool.options import JobOptions
from stenopool.pipeline.insight_plan import due_kinds, with_wishes
from stenopool.pipeline.levels import CURRENT_LEVEL, check_level_is_known
from stenopool.pipeline.step_kinds import EXPORT, INSIGHTS
from stenopool.segments import Notice


class Insights:
    def __init__(self, database: Database) -> None:
        self._database = database

    def request(self, job_id: str, wishes: JobOptions, unless_tried_since: datetime | None = None) -> bool:
        """Add the wishes to a job that has succeeded, and say whether anything is now being made."""
        with self._database.writing() as tx:
            job = lock_job_or_raise(tx, job_id)
            check_level_is_known(job.level)
            if job.state != "succeeded":
                raise Conflict(
                    "job_not_finished", f"This needs a job that has succeeded; this one is {job.state}."
                )
            if not (options := with_wishes(job.options, wishes)).wants_insights:
                raise Conflict("nothing_asked", "Give summary, chapters, questions or translate_to.")
            revision = tx.sql.execute(sa.select(jobs.c.revision).filter_by(id=job_id)).scalar_one()
            if not due_kinds(options, read_parts(tx.sql, job_id), revision):
                return False
            if options == job.options and unless_tried_since and _was_tried(tx, job_id, unless_tried_since):
                return False
            job.level = CURRENT_LEVEL
            tx.sql.execute(jobs.update().filter_by(id=job_id).values(options=options, level=job.level))
            queue_again(tx, job, INSIGHTS)
            return True

    def any_pending(self, job_ids: Collection[str]) -> bool:
        with self._database.reading() as sql:
            return bool(
                sql.scalar(sa.select(jobs.c.id).where(jobs.c.id.in_(job_ids), HAS_OPEN_STEP).limit(1))
            )

    def made(self, job_id: str) -> Parts:
        with self._database.reading() as sql:
            return read_parts(sql, job_id)

    def add(self, claim: Claim, kind: str, part: Part) -> bool:
        """Store a part, and say whether the claim still holds. A redaction voids it."""
        with self._database.writing() as tx:
            if live := lock_claimed_jobs(tx, [claim])[1]:
                place = {"job_id": claim.owner, "kind": kind}
                tx.sql.execute(insights.delete().filter_by(**place))
                tx.sql.execute(insights.insert(), place | {"revision": part.revision, "content": part})
            return bool(live)

    def finish(self, claim: Claim, missing: Sequence[Notice]) -> None:
        """Warn of what is missing in place of any earlier such warning, and move the job on."""
        with self._database.writing() as tx:
            locked, live = lock_claimed_jobs(tx, [claim])
            if not live:
                return
            job = locked[claim.owner]
            others = [warning for warning in warnings_of(tx, job) if warning.code != MISSING]
            tx.sql.execute(jobs.update().filter_by(id=job.id).values(warnings=[*others, *missing]))
            mark_done(tx, live)
            if job.active:
                continue_after_transcript(tx, [job])
                save_jobs(tx, [job])
            elif files_of(tx.sql, job.id):
                queue_again(tx, job, EXPORT)


def erase_insights(tx: Transaction, job: LockedJob) -> None:
    """Delete all that was made from a locked job's words, and have it made from the redacted ones."""
    tx.sql.execute(insights.delete().filter_by(job_id=job.id))
    if job.options.wants_insights:
        queue_again(tx, job, INSIGHTS)


def _was_tried(tx: Transaction, job_id: str, since: datetime) -> bool:
    tried = sa.exists().where(steps.c.job_id == job_id, is_kind(INSIGHTS), steps.c.done_at >= since)
    return bool(tx.sql.scalar(sa.select(tried)))
