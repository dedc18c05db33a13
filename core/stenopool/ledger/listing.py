"""The results of listing a batch: each page adds its jobs, its entries and its cursor together."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sa

from stenopool.addresses import redacted
from stenopool.errors import printable
from stenopool.job import Failure
from stenopool.ledger.bulk import BulkInsert, rows_of
from stenopool.ledger.claim import Claim
from stenopool.ledger.database import Database, Transaction
from stenopool.ledger.jobs import Submission, insert
from stenopool.ledger.locked_batch import lock_batch, save_with_step
from stenopool.ledger.schema import entries, expired, jobs
from stenopool.ledger.steps import holds, requeue
from stenopool.ledger.tenants import lock_tenant
from stenopool.selection import Skip

_PAUSE = timedelta(seconds=1)
_add_entries = BulkInsert(entries)


@dataclass(frozen=True)
class Found:
    """An object or a row: a job to be, or the reason for none."""

    url: str
    path: str
    verdict: Submission | Skip


class Listing:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add_page(self, claim: Claim, page: Sequence[Found], cursor: str | None) -> bool:
        """With no cursor, the page is the last. False if the claim had lost its lease."""
        with self._database.writing() as tx:
            if not holds(tx, claim):
                return False
            batch = lock_batch(tx, claim.owner)
            done = {} if batch.selection.redo else _done_before(tx, batch.tenant, page)
            rows, new = [], []
            for number, found in enumerate(page, start=batch.tally.entries + 1):
                skipped, job_id = _outcome(found, done)
                if skipped:
                    batch.tally.skipped[skipped] += 1
                elif isinstance(found.verdict, Submission):
                    new.append(found.verdict)
                shown = {"source": printable(redacted(found.url)), "path": printable(found.path)}
                rows.append(
                    {"batch_id": batch.id, "number": number, "skipped": skipped, "job_id": job_id} | shown
                )
            for job in insert(tx, new):
                batch.tally.count(job.standing)
            _add_entries(tx.sql, rows)
            batch.cursor, batch.listed = cursor or "", cursor is None
            save_with_step(tx, batch, claim.step)
            return True

    def pause(self, claim: Claim) -> None:
        """The tenant has no room for more jobs just now."""
        with self._database.writing() as tx:
            if holds(tx, claim):
                requeue(tx, claim.step, _PAUSE)

    def fail(self, claim: Claim, failure: Failure) -> None:
        """The jobs found so far run on, and a retry lists the rest."""
        with self._database.writing() as tx:
            if holds(tx, claim):
                batch = lock_batch(tx, claim.owner)
                batch.failure = Failure(failure.code, printable(failure.message))
                save_with_step(tx, batch, claim.step)


def _outcome(found: Found, done: dict[str, str | None]) -> tuple[Skip | None, str | None]:
    if not isinstance(found.verdict, Submission):
        return found.verdict, None
    if (fingerprint := found.verdict.fingerprint) in done:
        return "unchanged", done[fingerprint or ""]
    return None, found.verdict.id


def _done_before(tx: Transaction, tenant: str, page: Sequence[Found]) -> dict[str, str | None]:
    """By fingerprint, the earlier job that has succeeded or yet may. None if retention has removed it."""
    wanted = [
        f.verdict.fingerprint for f in page if isinstance(f.verdict, Submission) and f.verdict.fingerprint
    ]
    if not wanted:
        return {}
    lock_tenant(tx, tenant)  # Two batches of one prefix may be listed at once.
    # Asked one by one. Given IN with a thousand values, Postgres would rather scan a table of 100,000.
    each = rows_of(tx.sql, wanted)
    earlier = (
        sa.select(jobs.c.id)
        .where(jobs.c.fingerprint == each, jobs.c.batch_id.is_not(None))
        .where(jobs.c.state.not_in(["failed", "cancelled"]))
        .order_by(jobs.c.state != "succeeded")
    )
    gone = sa.select(expired.c.fingerprint).where(expired.c.fingerprint == each)
    found = tx.sql.execute(sa.select(each, earlier.limit(1).scalar_subquery(), gone.scalar_subquery()))
    return {fingerprint: job_id for fingerprint, job_id, remembered in found if job_id or remembered}
