"""This module queues and records the conversion of a recording for playback, in whatever state its job is."""

import sqlalchemy as sa

from stenopool.errors import Conflict
from stenopool.ids import not_found
from stenopool.ledger.database import Database
from stenopool.ledger.jobs.locking import lock_claimed_jobs, lock_job_or_raise
from stenopool.ledger.queue.claim import Claim
from stenopool.ledger.queue.steps import add_steps, arrival_turn, is_kind, mark_done
from stenopool.ledger.schema import attempts, jobs, steps
from stenopool.ledger.stored_options import check_level_is_known
from stenopool.storage.sources import Source


class Playback:
    def __init__(self, database: Database) -> None:
        self._database = database

    def recording(self, job_id: str) -> tuple[str, Source, int | None]:
        """Return the recording's name, its source, and the size of its conversion if that is ready."""
        query = sa.select(
            *jobs.c["name", "source", "playback_bytes", "expected_samples", "feature_level"]
        ).where(jobs.c.id == job_id)
        with self._database.reading() as sql:
            if not (row := sql.execute(query).first()):
                raise not_found("job", job_id)
        check_level_is_known(row)
        if not row.expected_samples:  # Or a job would be a way to read any page or object that a worker can.
            raise Conflict(
                "audio_not_ready", "A recording can be played once a worker has found audio in it."
            )
        return row.name, row.source, row.playback_bytes

    def request(self, job_id: str) -> None:
        """Queue the conversion. One that failed is reported once, and the next request tries again."""
        its_step = (steps.c.job_id == job_id) & is_kind("convert")
        with self._database.writing() as tx:
            job, state = (
                lock_job_or_raise(tx, job_id),
                tx.sql.scalar(sa.select(steps.c.state).where(its_step)),
            )
            if state is None:
                add_steps(tx, [job.new_step("convert", 0, arrival_turn(tx.now), tx.now)])
            if state != "held":
                return
            tx.sql.execute(steps.delete().where(its_step))
            last = sa.select(attempts.c.message).where(
                attempts.c.job_id == job_id, attempts.c.kind == "convert"
            )
            cause = tx.sql.scalar(last.order_by(attempts.c.id.desc()).limit(1))
        raise Conflict("cannot_convert", str(cause))

    def converted(self, claim: Claim, size: int) -> None:
        with self._database.writing() as tx:
            if live := lock_claimed_jobs(tx, [claim])[1]:
                mark_done(tx, live)
                tx.sql.execute(jobs.update().where(jobs.c.id == claim.owner).values(playback_bytes=size))
