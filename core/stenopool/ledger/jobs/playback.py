"""This module says which copy of a job's recording may be played, and queues the step that makes it."""

from dataclasses import dataclass

import sqlalchemy as sa

from stenopool.errors import Conflict
from stenopool.ids import not_found
from stenopool.ledger.database import Database
from stenopool.ledger.jobs.locking import lock_claimed_jobs, lock_job_or_raise, queue_again
from stenopool.ledger.jobs.redactions import SPAN_COUNT
from stenopool.ledger.queue.claim import Claim
from stenopool.ledger.queue.steps import add_steps, arrival_turn, is_kind, mark_done
from stenopool.ledger.schema import attempts, jobs, steps
from stenopool.pipeline.levels import check_level_is_known
from stenopool.pipeline.redactions import RedactedAudio
from stenopool.pipeline.step_kinds import CONVERT, PEAKS, SILENCE
from stenopool.storage.sources import Source

_RECORDING = sa.select(
    *jobs.c["name", "source", "state", "options", "level", "expected_samples"],
    *jobs.c["playback_bytes", "redacted_audio"],
    SPAN_COUNT.label("spans"),
).where(jobs.c.id == sa.bindparam("job"))


@dataclass(frozen=True)
class Recording:
    name: str
    source: Source
    converted_bytes: int | None  # The size of the copy for browsers, once there is one.
    spans: int = 0


@dataclass(frozen=True)
class RedactedRecording:
    """A redacted recording has no source, so that no caller can play the original by mistake."""

    audio: RedactedAudio | None  # This is None while the latest redactions are being silenced.

    @property
    def spans(self) -> int | None:
        return self.audio.spans if self.audio else None


class Playback:
    def __init__(self, database: Database) -> None:
        self._database = database

    def recording(self, job_id: str) -> Recording | RedactedRecording:
        with self._database.reading() as sql:
            if not (row := sql.execute(_RECORDING, {"job": job_id}).first()):
                raise not_found("job", job_id)
        check_level_is_known(row.level)
        if row.options.redacts or row.spans:
            if row.redacted_audio and row.redacted_audio.spans == row.spans:
                return RedactedRecording(row.redacted_audio)
            if row.state != "succeeded":
                raise Conflict("audio_not_ready", "The recording can be played once it has been redacted.")
            return RedactedRecording(None)
        if not row.expected_samples:  # Otherwise a job could fetch any page or object that a worker can read.
            raise Conflict("audio_not_ready", "A recording can be played once a worker has found its audio.")
        return Recording(row.name, row.source, row.playback_bytes)

    def request(self, job_id: str, *, peaks: bool = False) -> None:
        """Queue the step that makes the copy to play, or its peaks. A failure is reported once."""
        with self._database.writing() as tx:
            job = lock_job_or_raise(tx, job_id)
            row = tx.sql.execute(_RECORDING, {"job": job_id}).one()
            kind = PEAKS if peaks else SILENCE if row.options.redacts or row.spans else CONVERT
            its_step = (steps.c.job_id == job_id) & is_kind(kind)
            state = tx.sql.scalar(sa.select(steps.c.state).where(its_step))
            if state == "done" and peaks:  # A redaction has outdated them.
                queue_again(tx, job, PEAKS)
            if state is None:
                add_steps(tx, [job.new_step(kind, 0, arrival_turn(tx.now), tx.now)])
            if state != "held":
                return
            tx.sql.execute(steps.delete().where(its_step))
            last = sa.select(attempts.c.message).filter_by(job_id=job_id, kind=kind.name)
            cause = tx.sql.scalar(last.order_by(attempts.c.id.desc()).limit(1))
        raise Conflict("cannot_convert", str(cause))

    def converted(self, claim: Claim, size: int) -> bool:
        """Record the conversion, and say whether it is wanted. A redacted or deleted job wants none."""
        with self._database.writing() as tx:
            if live := lock_claimed_jobs(tx, [claim])[1]:
                mark_done(tx, live)
                tx.sql.execute(jobs.update().where(jobs.c.id == claim.owner).values(playback_bytes=size))
            row = tx.sql.execute(_RECORDING, {"job": claim.owner}).first()
            return bool(row and not row.spans)
