"""This module commits a page of a batch's listing: its jobs, entries and cursor in one transaction."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from stenopool.errors import printable
from stenopool.job import Failure
from stenopool.ledger.batches.locking import LockedBatch, lock_batch, pause, save_with_step
from stenopool.ledger.bulk import BulkInsert, rows_of
from stenopool.ledger.database import Database, Transaction
from stenopool.ledger.jobs.lifecycle import JobSubmission, insert_jobs
from stenopool.ledger.queue.claim import Claim
from stenopool.ledger.queue.steps import live_claims
from stenopool.ledger.schema import IS_DELETED, batches, entries, expired, jobs
from stenopool.ledger.tenants import lock_tenant
from stenopool.network.addresses import redacted
from stenopool.pipeline.levels import CURRENT_LEVEL
from stenopool.selection import Skip
from stenopool.storage.exports import export_urls

_add_entries = BulkInsert(entries)


@dataclass(frozen=True)
class ListedSource:
    """A listed source is an object or a row, with the job to submit for it or the reason to skip it."""

    url: str
    path: str
    outcome: JobSubmission | Skip
    earlier_job: str | None = None  # This job has the same transcript already, and has exported it as asked.
    alike: Sequence[JobSubmission] = ()  # The same job with other models, whose transcripts will do too.

    @property
    def submissions(self) -> list[JobSubmission]:
        return [self.outcome, *self.alike] if isinstance(self.outcome, JobSubmission) else []


class Listing:
    def __init__(self, database: Database) -> None:
        self._database = database

    def same_transcripts(self, batch_id: str, wanted: Sequence[JobSubmission]) -> dict[str, str]:
        """Map these jobs' ids to earlier batches' jobs that made the same transcript, for any output."""
        digests = {
            job.id: digest for job in wanted if (digest := job.transcript_fingerprint or job.fingerprint)
        }
        with self._database.reading() as sql:
            each = rows_of(sql, list(set(digests.values())))
            done = sa.select(jobs.c.id).join(batches).limit(1)
            done = done.where(jobs.c.state == "succeeded", jobs.c.batch_id != batch_id, ~IS_DELETED)
            done = done.where(jobs.c.level <= CURRENT_LEVEL)
            alike = (
                done.where(column == each).scalar_subquery()
                for column in jobs.c["transcript_fingerprint", "fingerprint"]
            )
            found = dict(sql.execute(sa.select(each, sa.func.coalesce(*alike))).all())
        return {job_id: earlier for job_id, digest in digests.items() if (earlier := found[digest])}

    def add_page(self, claim: Claim, page: Sequence[ListedSource], cursor: str | None) -> bool:
        """Add a page, which is the last if it has no cursor, and say whether it was added."""
        with self._database.writing() as tx:
            if not live_claims(tx, [claim]):
                return False
            batch = lock_batch(tx, claim.owner)
            done = {} if batch.selection.redo else _done_before(tx, batch, page)
            if done is None:
                pause(tx, batch, claim.step, "An earlier batch is still at work on some of the same objects.")
                return False
            rows, new = [], []
            for number, found in enumerate(page, start=batch.counts.entries + 1):
                skipped, job_id = _skip_or_job_id(found, done)
                if skipped:
                    batch.counts.skipped[skipped] += 1
                elif isinstance(found.outcome, JobSubmission):
                    new.append(found.outcome)
                shown = {"source": printable(redacted(found.url)), "path": printable(found.path)}
                place = {"batch_id": batch.id, "number": number, "skipped": skipped, "job_id": job_id}
                rows.append(place | shown | _own_values(found.outcome if skipped else None))
            for job in insert_jobs(tx, new, batch.level):
                batch.counts.count(job.summary)
            _add_entries(tx.sql, rows)
            batch.cursor, batch.listed = cursor or "", cursor is None
            save_with_step(tx, batch, claim.step)
            return True

    def pause(self, claim: Claim, cause: str) -> None:
        """Put the listing off for a moment."""
        with self._database.writing() as tx:
            if live_claims(tx, [claim]):
                pause(tx, lock_batch(tx, claim.owner), claim.step, cause)

    def fail(self, claim: Claim, failure: Failure) -> None:
        """End the listing with an error. The jobs found so far run on, and a retry lists the rest."""
        with self._database.writing() as tx:
            if live_claims(tx, [claim]):
                batch = lock_batch(tx, claim.owner)
                batch.failure = Failure(failure.code, printable(failure.message))
                save_with_step(tx, batch, claim.step)


def _skip_or_job_id(found: ListedSource, done: dict[str, str | None]) -> tuple[Skip | None, str | None]:
    if not isinstance(found.outcome, JobSubmission):
        return found.outcome, None
    if found.earlier_job:
        return "unchanged", found.earlier_job
    for job in found.submissions:
        if job.fingerprint in done:
            return "unchanged", done[job.fingerprint or ""]
    return None, found.outcome.id


def _own_values(unneeded: JobSubmission | Skip | None) -> dict[str, object]:
    """Return a skipped entry's own metadata and exports, which replace those of the job that it shows."""
    if not isinstance(unneeded, JobSubmission):
        return {"own_metadata": None, "own_exports": None}
    exports = export_urls(unneeded.options, unneeded.export_path)
    return {"own_metadata": unneeded.options.metadata, "own_exports": exports}


def _done_before(
    tx: Transaction, batch: LockedBatch, page: Sequence[ListedSource]
) -> dict[str, str | None] | None:
    """Map each fingerprint that was done before to its job, or to None if retention has removed that.

    Return None instead while one of those jobs may yet fail, be cancelled or be deleted.
    """
    new = (job for found in page if not found.earlier_job for job in found.submissions)
    # Many rows may name one object, and each lookup of its fingerprint passes over all of their jobs.
    wanted = list({job.fingerprint for job in new if job.fingerprint})
    if not wanted:
        return {}
    lock_tenant(tx, batch.tenant)  # Two batches of one prefix may be listed at once.
    # Each fingerprint gets its own lookup. With IN and a thousand values, Postgres scans the whole table.
    each = rows_of(tx.sql, wanted)
    earlier = (
        sa.select(jobs.c.state + " " + jobs.c.id)
        .where(jobs.c.fingerprint == each, jobs.c.batch_id != batch.id)
        .where(jobs.c.state.not_in(["failed", "cancelled"]))
        .order_by(jobs.c.state != "succeeded")
    )
    gone = sa.select(expired.c.fingerprint).where(expired.c.fingerprint == each)
    rows = tx.sql.execute(sa.select(each, earlier.limit(1).scalar_subquery(), gone.scalar_subquery())).all()
    found = {fingerprint: job.split() for fingerprint, job, _ in rows if job}
    deleting = sa.select(batches.c.id).where(batches.c.tenant == batch.tenant, IS_DELETED).limit(1)
    if found and (any(state != "succeeded" for state, _ in found.values()) or tx.sql.scalar(deleting)):
        return None
    remembered = dict.fromkeys(fingerprint for fingerprint, _, kept in rows if kept)
    return remembered | {fingerprint: job_id for fingerprint, (_, job_id) in found.items()}
