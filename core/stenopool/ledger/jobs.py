"""What users do to jobs: submit, cancel, retry and delete."""

from dataclasses import dataclass, fields
from datetime import timedelta

import sqlalchemy as sa

from stenopool.block import Checkpoint
from stenopool.errors import Conflict, NotFound, printable
from stenopool.job import ACTIVE
from stenopool.ledger.database import Database, Transaction
from stenopool.ledger.locked import LockedJob, end, lock, save
from stenopool.ledger.schema import jobs, steps
from stenopool.ledger.turns import SHORT_SOURCE_BYTES, arrival_turn
from stenopool.options import JobOptions
from stenopool.sources import Source

DEFAULT_TENANT = "default"
_MAX_NAME_CHARACTERS = 1024
_ABANDONED_AT_ONCE = 500


@dataclass(frozen=True)
class Submission:
    id: str
    name: str
    source: Source
    model: str
    options: JobOptions
    tenant: str = DEFAULT_TENANT
    idempotency_key: str | None = None
    fingerprint: str | None = None  # Of the request, to tell a repeat from a reused key.
    awaited_for: timedelta | None = None  # Set for a job that only a waiting request wants.


def no_such_job(job_id: str) -> NotFound:
    return NotFound("job_not_found", f"There is no job {job_id}.")


class Jobs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def submit(self, submission: Submission) -> str:
        """The job's id: that of an earlier job, if this repeats its idempotency key."""
        try:
            with self._database.writing() as tx:
                _insert(tx, submission)
        except sa.exc.IntegrityError:
            key = submission.idempotency_key
            if earlier := key and self.repeated(key, submission.fingerprint, submission.tenant):
                return earlier
            raise
        return submission.id

    def repeated(self, key: str, fingerprint: str | None, tenant: str = DEFAULT_TENANT) -> str | None:
        """The job that this idempotency key made, if it has made one."""
        with self._database.reading() as sql:
            earlier = sql.execute(
                sa.select(jobs.c.id, jobs.c.fingerprint).where(_has_key(key, tenant))
            ).first()
        if earlier and earlier.fingerprint != fingerprint:
            raise Conflict("idempotency_key_reused", "This Idempotency-Key came with another request before.")
        return earlier.id if earlier else None

    def cancel(self, job_id: str) -> None:
        with self._database.writing() as tx:
            job = _lock_one(tx, job_id)
            if job.active:
                end(tx, [job], "cancelled")
                save(tx, [job])
            elif job.state != "cancelled":
                raise Conflict("job_finished", f"The job has already {job.state}.")

    def retry(self, job_id: str, awaited_for: timedelta | None = None) -> None:
        """Prepare the recording again, since its working audio is gone. Windows that are done stay."""
        with self._database.writing() as tx:
            job = _lock_one(tx, job_id)
            if job.state not in ("failed", "cancelled"):
                raise Conflict(
                    "job_not_retryable",
                    f"Only a failed or cancelled job can be retried; this is {job.state}.",
                )
            job.state, job.error_code, job.error_message, job.finished_at = "queued", None, None, None
            job.run, job.checkpoint, job.prepared, job.unread_samples = job.run + 1, Checkpoint(), False, 0
            job.awaited_until = None if awaited_for is None else tx.now + awaited_for
            save(tx, [job])
            _queue_prepare(tx, job)

    def keep_awaited(self, job_id: str, awaited_for: timedelta) -> None:
        """A request still waits for the job."""
        awaited = jobs.update().where(jobs.c.id == job_id, jobs.c.awaited_until.is_not(None))
        with self._database.writing() as tx:
            tx.sql.execute(awaited.values(awaited_until=tx.now + awaited_for))

    def cancel_abandoned(self) -> list[str]:
        """Cancel the jobs whose requests have gone, perhaps with the API process that held them."""
        with self._database.writing() as tx:
            late = sa.select(jobs.c.id).where(jobs.c.awaited_until < tx.now).limit(_ABANDONED_AT_ONCE)
            abandoned = lock(tx, tx.sql.scalars(late.with_for_update(key_share=True, skip_locked=True)))
            end(tx, list(abandoned.values()), "cancelled")
            save(tx, abandoned.values())
        return list(abandoned)

    def free_key(self, key: str, tenant: str = DEFAULT_TENANT) -> None:
        """Let this idempotency key make a new job, if its job has succeeded or failed."""
        over = jobs.update().where(_has_key(key, tenant), jobs.c.state.in_(["succeeded", "failed"]))
        with self._database.writing() as tx:
            tx.sql.execute(over.values(idempotency_key=None))

    def delete(self, job_id: str) -> None:
        """Remove the job's rows. Its objects are then orphans, for the caller to remove."""
        with self._database.writing() as tx:
            if not tx.sql.execute(jobs.delete().where(jobs.c.id == job_id)).rowcount:
                raise no_such_job(job_id)

    def delete_ended(self, longer_ago_than: timedelta, limit: int) -> list[str]:
        with self._database.writing() as tx:
            old = sa.select(jobs.c.id).where(jobs.c.finished_at < tx.now - longer_ago_than).limit(limit)
            doomed = jobs.c.id.in_(old.with_for_update(skip_locked=True))
            return list(tx.sql.scalars(jobs.delete().where(doomed).returning(jobs.c.id)))

    def live_runs(self, job_ids: list[str]) -> dict[str, int | None]:
        """For each of these jobs that exists, the run that still needs its working audio, if any."""
        with self._database.reading() as sql:
            rows = sql.execute(sa.select(*jobs.c["id", "run", "state"]).where(jobs.c.id.in_(job_ids)))
            return {row.id: row.run if row.state in ACTIVE else None for row in rows}

    def by_idempotency_key(self) -> dict[str, str]:
        with self._database.reading() as sql:
            return dict(sql.execute(sa.select(jobs.c.idempotency_key, jobs.c.id)).all())


def _has_key(key: str, tenant: str) -> sa.ColumnElement[bool]:
    return (jobs.c.tenant == tenant) & (jobs.c.idempotency_key == key)


def _insert(tx: Transaction, submission: Submission) -> None:
    size, options = submission.source.size, submission.options
    short = size is not None and size <= SHORT_SOURCE_BYTES
    job = LockedJob(
        submission.id, submission.tenant, submission.model, short, options, language=options.language
    )
    job.awaited_until = None if submission.awaited_for is None else tx.now + submission.awaited_for
    tx.sql.execute(
        jobs.insert(),
        {column.name: getattr(job, column.name) for column in fields(job)}
        | {
            "name": printable(submission.name[:_MAX_NAME_CHARACTERS]),
            "source": submission.source,
            "idempotency_key": submission.idempotency_key,
            "fingerprint": submission.fingerprint,
            "warnings": [],
            "created_at": tx.now,
        },
    )
    _queue_prepare(tx, job)


def _queue_prepare(tx: Transaction, job: LockedJob) -> None:
    tx.sql.execute(steps.insert(), job.new_step("prepare", job.run, arrival_turn(tx.now), tx.now))


def _lock_one(tx: Transaction, job_id: str) -> LockedJob:
    if job := lock(tx, [job_id]).get(job_id):
        return job
    raise no_such_job(job_id)
