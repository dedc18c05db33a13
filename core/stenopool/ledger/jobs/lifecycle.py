"""This module submits, cancels, retries and deletes jobs."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import timedelta

import sqlalchemy as sa

from stenopool import tracing
from stenopool.errors import Conflict, printable
from stenopool.job import ACTIVE
from stenopool.ledger.attachments import add_attachments
from stenopool.ledger.bulk import BulkInsert
from stenopool.ledger.database import Database, Transaction
from stenopool.ledger.jobs.exports import OWES_REDACTED_EXPORT
from stenopool.ledger.jobs.locking import (
    LockedJob,
    continue_after_transcript,
    end_jobs,
    lock_job_or_raise,
    lock_jobs,
    save_jobs,
)
from stenopool.ledger.queue.scheduling import SHORT_SOURCE_BYTES
from stenopool.ledger.queue.steps import add_steps, arrival_turn
from stenopool.ledger.schema import batches, expired, jobs
from stenopool.models.routing import Routing
from stenopool.options import JobOptions
from stenopool.pipeline.attachments import split_attachments
from stenopool.pipeline.block import Checkpoint
from stenopool.pipeline.levels import CURRENT_LEVEL, check_level_is_known
from stenopool.pipeline.passes import passes_of
from stenopool.pipeline.step_kinds import FETCH, PREPARE
from stenopool.storage.exports import export_path
from stenopool.storage.sources import UPLOAD, Source
from stenopool.tenant import ADMIN

_MAX_NAME_CHARACTERS = 1024
_ABANDONED_AT_ONCE = 500
_STORED_AS_GIVEN = ("source", "idempotency_key", "fingerprint", "transcript_fingerprint")
_add_jobs = BulkInsert(jobs)


@dataclass(frozen=True)
class JobSubmission:
    id: str
    name: str
    source: Source
    model: str
    options: JobOptions
    tenant: str = ADMIN
    idempotency_key: str | None = None
    fingerprint: str | None = None  # This hash recognises a repeated request, or a prefix's object.
    awaited_for: timedelta | None = None  # The job is cancelled unless its request renews this time.
    batch_id: str | None = None
    path: str | None = None  # The recording's path below its batch's prefix.
    # If a batch's job has an output, this is the fingerprint that it would have without one.
    transcript_fingerprint: str | None = None
    routing: Routing | None = None  # Without a routing, no other model can take any of the speech.

    @property
    def stored_name(self) -> str:
        return printable(self.name[:_MAX_NAME_CHARACTERS])

    @property
    def export_path(self) -> str:
        whole = printable(self.path or "") or export_path(self.source.url, self.id, self.stored_name)
        return whole + self.options.part_suffix


class Jobs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def submit(self, submission: JobSubmission) -> str:
        """Add the job with its first step, and return its id.

        If an earlier job has the same idempotency key, return that job's id instead.
        """
        try:
            with self._database.writing() as tx:
                insert_jobs(tx, [submission], CURRENT_LEVEL)
        except sa.exc.IntegrityError:
            key = submission.idempotency_key
            if earlier := key and self.repeated(key, submission.fingerprint, submission.tenant):
                return earlier
            raise
        return submission.id

    def repeated(self, key: str, fingerprint: str | None, tenant: str = ADMIN) -> str | None:
        """Return the job that this idempotency key made, if it has made one."""
        return find_by_idempotency_key(self._database, jobs, tenant, key, fingerprint)

    def cancel(self, job_id: str) -> None:
        with self._database.writing() as tx:
            job = lock_job_or_raise(tx, job_id)
            if job.active:
                end_jobs(tx, [job], "cancelled")
                save_jobs(tx, [job])
            elif job.state != "cancelled":
                raise Conflict("job_finished", f"The job has already {job.state}.")

    def retry(self, job_id: str, awaited_for: timedelta | None = None) -> None:
        with self._database.writing() as tx:
            job = lock_job_or_raise(tx, job_id)
            if job.state not in ("failed", "cancelled"):
                raise Conflict(
                    "job_not_retryable",
                    f"Only a failed or cancelled job can be retried; this is {job.state}.",
                )
            check_level_is_known(job.level)
            restart_jobs(tx, [job])
            job.awaited_until = None if awaited_for is None else tx.now + awaited_for
            save_jobs(tx, [job])

    def extend_wait(self, job_id: str, awaited_for: timedelta) -> None:
        """Keep the job from being cancelled as abandoned, because a request still waits for it."""
        awaited = jobs.update().where(jobs.c.id == job_id, jobs.c.awaited_until.is_not(None))
        with self._database.writing() as tx:
            tx.sql.execute(awaited.values(awaited_until=tx.now + awaited_for))

    def cancel_abandoned(self) -> list[str]:
        """Cancel the jobs whose requests have gone, perhaps with the API process that held them."""
        with self._database.writing() as tx:
            late = sa.select(jobs.c.id).where(jobs.c.awaited_until < tx.now).limit(_ABANDONED_AT_ONCE)
            abandoned = lock_jobs(tx, tx.sql.scalars(late.with_for_update(key_share=True, skip_locked=True)))
            end_jobs(tx, list(abandoned.values()), "cancelled")
            save_jobs(tx, abandoned.values())
        return list(abandoned)

    def free_key(self, key: str, tenant: str = ADMIN) -> None:
        """Let this idempotency key make a new job, if its job has succeeded or failed."""
        over = jobs.update().where(_has_key(jobs, tenant, key), jobs.c.state.in_(["succeeded", "failed"]))
        with self._database.writing() as tx:
            tx.sql.execute(over.values(idempotency_key=None))

    def delete(self, job_id: str) -> None:
        """Remove the job's rows. The caller then removes the job's audio from storage."""
        with self._database.writing() as tx:
            if (job := lock_job_or_raise(tx, job_id)).active:  # Its batch must not wait for it.
                end_jobs(tx, [job], "cancelled")
                save_jobs(tx, [job])
            tx.sql.execute(jobs.delete().where(jobs.c.id == job_id))

    def delete_ended(self, longer_ago_than: timedelta, limit: int) -> list[str]:
        """Delete old jobs and return their ids.

        The fingerprints of batches' jobs are kept, so that a later batch does not transcribe them again.
        """
        with self._database.writing() as tx:
            old = sa.select(jobs.c.id).where(jobs.c.finished_at < tx.now - longer_ago_than)
            old = old.where(~OWES_REDACTED_EXPORT).limit(limit)
            to_delete = jobs.c.id.in_(old.with_for_update(skip_locked=True))
            returned = jobs.c["id", "state", "batch_id", "fingerprint"]
            gone = tx.sql.execute(jobs.delete().where(to_delete).returning(*returned)).all()
            done = {row.fingerprint for row in gone if row.batch_id and row.state == "succeeded"} - {None}
            self._database.insert_missing(tx, expired, [{"fingerprint": digest} for digest in sorted(done)])
            return [row.id for row in gone]

    def key_is_used(self, tenant: str, key: str) -> bool:
        with self._database.reading() as sql:
            users = (sa.select(table.c.id).where(_has_key(table, tenant, key)) for table in (jobs, batches))
            return any(map(sql.scalar, users))

    def live_runs(self, job_ids: list[str]) -> dict[str, int | None]:
        """Map each of these jobs that exists to its current run, or to None if the job has ended."""
        with self._database.reading() as sql:
            rows = sql.execute(sa.select(*jobs.c["id", "run", "state"]).where(jobs.c.id.in_(job_ids)))
            return {row.id: row.run if row.state in ACTIVE else None for row in rows}

    def by_idempotency_key(self) -> dict[str, str]:
        with self._database.reading() as sql:
            return dict(sql.execute(sa.select(jobs.c.idempotency_key, jobs.c.id)).all())


def find_by_idempotency_key(
    database: Database, table: sa.Table, tenant: str, key: str, fingerprint: str | None
) -> str | None:
    with database.reading() as sql:
        earlier = sql.execute(
            sa.select(*table.c["id", "fingerprint"]).where(_has_key(table, tenant, key))
        ).first()
    if earlier and earlier.fingerprint != fingerprint:
        raise Conflict("idempotency_key_reused", "This Idempotency-Key came with another request before.")
    return earlier.id if earlier else None


def insert_jobs(tx: Transaction, submissions: Sequence[JobSubmission], level: int) -> list[LockedJob]:
    """Insert the jobs, each with its first step, at the level of the release that accepted them."""
    split = {submission.id: split_attachments(submission.options) for submission in submissions}
    new = [_new_job(tx, submission, split[submission.id][0], level) for submission in submissions]
    rows: list[dict[str, object]] = [
        {column.name: getattr(job, column.name) for column in fields(job)}
        | {name: getattr(submission, name) for name in _STORED_AS_GIVEN}
        | {
            "warnings": [],
            "created_at": tx.now,
            "stored_bytes": submission.source.size if submission.source.url == UPLOAD else None,
            "trace_context": tracing.begin_job(job.id, job.tenant, is_alone=not job.batch_id),
            "holds_request_audio": True if submission.awaited_for else None,
        }
        for job, submission in zip(new, submissions, strict=True)
    ]
    _add_jobs(tx.sql, rows)
    for job_id, (_, contents) in split.items():
        add_attachments(tx, "job_id", job_id, contents)
    _queue_first_steps(tx, new, {submission.id: submission.source for submission in submissions})
    return new


def restart_jobs(tx: Transaction, ended: Sequence[LockedJob]) -> None:
    """Queue ended jobs again. One whose windows are all done goes on from the step after them.

    Any other job is prepared again, since its working audio is gone, but keeps its finished windows.
    """
    unfinished = [job for job in ended if not job.windows_done]
    finished = [job for job in ended if job.windows_done]
    for job in ended:
        job.state, job.error_code, job.error_message, job.finished_at = "queued", None, None, None
        job.run += 1
    for job in unfinished:
        job.checkpoint, job.prepared, job.pending_samples = Checkpoint(), False, 0
        job.undiarized_samples = None if job.undiarized_samples is None else 0
    sources = sa.select(jobs.c.id, jobs.c.source).where(jobs.c.id.in_([job.id for job in ended]))
    _queue_first_steps(tx, unfinished, dict(tx.sql.execute(sources).all()))
    continue_after_transcript(tx, finished)


def _has_key(table: sa.Table, tenant: str, key: str) -> sa.ColumnElement[bool]:
    return (table.c.tenant == tenant) & (table.c.idempotency_key == key)


def _new_job(tx: Transaction, given: JobSubmission, stored_options: JobOptions, level: int) -> LockedJob:
    size = given.source.size
    return LockedJob(
        id=given.id,
        tenant=given.tenant,
        batch_id=given.batch_id,
        name=given.stored_name,
        export_path=given.export_path,
        size=size,
        model=given.model,
        routing=given.routing,
        # Short recordings go ahead because someone waits for them, which is not true in a batch.
        short=size is not None and size <= SHORT_SOURCE_BYTES and not given.batch_id,
        options=stored_options,
        level=level,
        language=given.options.language,
        undiarized_samples=0 if given.options.diarizes else None,
        finalized_phrases=0 if passes_of(given.options) else None,
        awaited_until=None if given.awaited_for is None else tx.now + given.awaited_for,
    )


def _queue_first_steps(tx: Transaction, starting: Sequence[LockedJob], sources: dict[str, Source]) -> None:
    """Queue a download for each job whose source is on the web, and a prepare step for the others."""
    add_steps(
        tx,
        [
            job.new_step(FETCH if sources[job.id].needs_download else PREPARE, job.run, turn, tx.now)
            for turn, job in enumerate(starting, start=arrival_turn(tx.now))
        ],
    )
