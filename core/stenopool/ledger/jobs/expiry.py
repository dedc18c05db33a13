"""This module ends the keeping of what a job held only so that it could be tried again."""

from collections.abc import Iterator
from datetime import timedelta

import sqlalchemy as sa

from stenopool.ledger.attachments import delete_attachments
from stenopool.ledger.database import Database, Transaction
from stenopool.ledger.jobs.locking import LockedJob, lock_jobs, save_jobs
from stenopool.ledger.jobs.windows import discard_windows
from stenopool.ledger.schema import jobs, segments

_PAGE = 500


class Expiry:
    def __init__(self, database: Database) -> None:
        self._database = database

    def release_request_audio(self, longer_ago_than: timedelta) -> list[str]:
        """Return the ended jobs of OpenAI's routes whose audio the caller must now delete."""
        with self._database.writing() as tx:
            ended = jobs.c.holds_request_audio & (jobs.c.finished_at < tx.now - longer_ago_than)
            due = (
                sa.select(jobs.c.id)
                .where(ended)
                .limit(_PAGE)
                .with_for_update(key_share=True, skip_locked=True)
            )
            # A request that comes again would resume a cancelled job, which now needs a new one.
            key = sa.case((jobs.c.state == "cancelled", None), else_=jobs.c.idempotency_key)
            released = (
                jobs.update()
                .where(jobs.c.id.in_(due))
                .values(holds_request_audio=None, stored_bytes=None, idempotency_key=key)
            )
            return list(tx.sql.scalars(released.returning(jobs.c.id)))

    def drop_raw_words(self, longer_ago_than: timedelta) -> Iterator[str]:
        """Drop the words of failed and cancelled jobs that redact. The caller deletes each job's upload."""
        after = ""
        while True:
            with self._database.writing() as tx:
                given_up = jobs.c.state.in_(["failed", "cancelled"]) & (
                    jobs.c.finished_at < tx.now - longer_ago_than
                )
                query = sa.select(*jobs.c["id", "options"]).where(given_up, jobs.c.id > after)
                if not (page := tx.sql.execute(query.order_by(jobs.c.id).limit(_PAGE)).all()):
                    return
                locked = lock_jobs(tx, [row.id for row in page if row.options.redacts])
                due = [job for job in locked.values() if job.state in ("failed", "cancelled")]
                for job in due:
                    _drop_raw_words(tx, job)
                save_jobs(tx, due)
            yield from (job.id for job in due)
            after = page[-1].id


def hide_stored_options(tx: Transaction, job: LockedJob) -> None:
    """Forget the prompt and the vocabulary of a job that redacts, once no window needs them."""
    if job.options.without_steering_text() != job.options:
        stored = tx.sql.execute(sa.select(jobs.c.options).where(jobs.c.id == job.id)).scalar_one()
        hidden = stored.without_steering_text()
        tx.sql.execute(jobs.update().where(jobs.c.id == job.id).values(options=hidden))


def _drop_raw_words(tx: Transaction, job: LockedJob) -> None:
    if job.finalized_phrases is not None:  # Otherwise the finalize step has dropped them.
        tx.sql.execute(segments.delete().where(segments.c.job_id == job.id))
        discard_windows(tx, job)
        job.finalized_phrases, job.prepared = 0, False
    delete_attachments(tx, "job_id", [job.id])
    tx.sql.execute(jobs.update().filter_by(id=job.id, redacted_audio=None).values(stored_bytes=None))
    hide_stored_options(tx, job)
