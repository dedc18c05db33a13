"""This module records the spans that a job has redacted, and the copy of its audio that hides them."""

from collections.abc import Iterable
from dataclasses import dataclass

import sqlalchemy as sa

from stenopool.ids import not_found
from stenopool.ledger.bulk import BulkInsert
from stenopool.ledger.database import Database, Transaction
from stenopool.ledger.jobs.exports import files_of
from stenopool.ledger.jobs.locking import lock_claimed_jobs, queue_again
from stenopool.ledger.queue.claim import Claim
from stenopool.ledger.schema import jobs, redactions
from stenopool.pipeline.redactions import RedactedAudio, RedactedSpan
from stenopool.pipeline.step_kinds import EXPORT
from stenopool.segments import Notice

SPAN_COUNT = sa.select(sa.func.count()).where(redactions.c.job_id == jobs.c.id).scalar_subquery()

_insert = BulkInsert(redactions)


@dataclass(frozen=True)
class AudioToSilence:
    spans: list[RedactedSpan]
    warnings: list[Notice]
    latest_copy: RedactedAudio | None


class Redactions:
    def __init__(self, database: Database) -> None:
        self._database = database

    def to_silence(self, job_id: str) -> AudioToSilence:
        with self._database.reading() as sql:
            row = sql.execute(
                sa.select(*jobs.c["warnings", "redacted_audio"]).where(jobs.c.id == job_id)
            ).first()
            if not row:
                raise not_found("job", job_id)
            return AudioToSilence(read_spans(sql, job_id), *row)

    def add_audio(self, claim: Claim, audio: RedactedAudio) -> RedactedAudio | None:
        """Record the silenced copy if the claim still holds, and return the job's current copy."""
        its_job = jobs.c.id == claim.owner
        with self._database.writing() as tx:
            locked, live = lock_claimed_jobs(tx, [claim])
            if live:
                job = locked[claim.owner]
                copy = {"redacted_audio": audio, "stored_bytes": audio.size, "playback_bytes": None}
                tx.sql.execute(jobs.update().where(its_job).values(copy))
                if not job.active and any(file.format is None for file in files_of(tx.sql, job.id)):
                    queue_again(tx, job, EXPORT)
            current: RedactedAudio | None = tx.sql.scalar(sa.select(jobs.c.redacted_audio).where(its_job))
            return current


def read_spans(sql: sa.Connection, job_id: str) -> list[RedactedSpan]:
    return sorted(sql.scalars(sa.select(redactions.c.span).where(redactions.c.job_id == job_id)))


def add_spans(tx: Transaction, job_id: str, spans: Iterable[RedactedSpan]) -> bool:
    """Add those of the spans that the locked job does not have yet, and say whether there were any."""
    known = read_spans(tx.sql, job_id)
    new = list(enumerate(sorted(set(spans) - set(known)), start=len(known) + 1))
    _insert(tx.sql, [{"job_id": job_id, "id": number, "span": span} for number, span in new])
    return bool(new)
