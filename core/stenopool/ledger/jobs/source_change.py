"""This module lets a retried job begin afresh on a source that has been replaced since it failed."""

import sqlalchemy as sa

from stenopool.ledger.database import Database
from stenopool.ledger.jobs.lifecycle import JobSubmission
from stenopool.ledger.jobs.locking import lock_claimed_jobs, save_jobs
from stenopool.ledger.jobs.windows import discard_windows
from stenopool.ledger.queue.claim import Claim
from stenopool.ledger.queue.steps import requeue
from stenopool.ledger.schema import jobs, segments
from stenopool.storage.sources import Source


class SourceChanges:
    def __init__(self, database: Database) -> None:
        self._database = database

    def batch_of(self, job_id: str) -> str | None:
        with self._database.reading() as sql:
            batch_id: str | None = sql.scalar(sa.select(jobs.c.batch_id).where(jobs.c.id == job_id))
        return batch_id

    def start_over(self, claim: Claim, source: Source, as_listed: JobSubmission | None) -> bool:
        """Drop all that came of the old source and queue the step again, unless a segment is published.

        A batch's job takes the new source's fingerprints, so that a later batch does not transcribe it again.
        Return whether the claim has ended.
        """
        with self._database.writing() as tx:
            locked, live = lock_claimed_jobs(tx, [claim])
            if not live:
                return True
            job = locked[claim.owner]
            if tx.sql.scalar(sa.select(sa.exists().where(segments.c.job_id == job.id))):
                return False
            discard_windows(tx, job)
            new = {"source": source, "warnings": [], "playback_bytes": None}
            if as_listed:
                new |= {name: getattr(as_listed, name) for name in ("fingerprint", "transcript_fingerprint")}
            tx.sql.execute(jobs.update().where(jobs.c.id == job.id).values(new))
            job.expected_samples, job.progress, job.metered_seconds = 0, 0, 0
            requeue(tx, claim.step)
            save_jobs(tx, [job])
            return True
