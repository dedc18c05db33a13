"""This module adds revisions to a job's log of edits, lists them, and has the latest exported again."""

from collections.abc import Sequence

import sqlalchemy as sa

from stenopool.editing.draft import Draft
from stenopool.edits import Edit, Revision, as_logged
from stenopool.errors import Conflict
from stenopool.ids import not_found
from stenopool.ledger.bulk import BulkInsert
from stenopool.ledger.database import AnyRow, Database, Transaction
from stenopool.ledger.edits.erasure import erase
from stenopool.ledger.edits.stored_revision import NOT_SUPERSEDED, SEGMENT_FIELDS, StoredRevision
from stenopool.ledger.jobs.insights import erase_insights
from stenopool.ledger.jobs.locking import lock_job_or_raise, queue_again
from stenopool.ledger.jobs.redactions import add_spans
from stenopool.ledger.queue.steps import is_kind
from stenopool.ledger.schema import edited_segments, jobs, revisions, steps
from stenopool.ledger.search.indexing import drop_passages
from stenopool.pipeline.levels import CURRENT_LEVEL, check_level_is_known
from stenopool.pipeline.step_kinds import CONVERT, EXPORT, SILENCE
from stenopool.pipeline.window import SAMPLE_RATE
from stenopool.segments import Segment

_JOB = sa.select(
    *jobs.c["state", "revision", "options", "expected_samples", "level", "further_exports"]
).where(jobs.c.id == sa.bindparam("job"))
_LOG = sa.select(*revisions.c["id", "key_id", "created_at", "edits", "changed_segments"]).order_by(
    revisions.c.id
)
_SUPERSEDE = edited_segments.update().where(
    edited_segments.c.job_id == sa.bindparam("job"),
    edited_segments.c.superseded_in == NOT_SUPERSEDED,
    edited_segments.c.id.in_(sa.bindparam("ids", expanding=True)),
)
_SEGMENTS_AT_ONCE = 500
_insert = BulkInsert(edited_segments)


class EditLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    def append(self, job_id: str, revision: int, edits: Sequence[Edit], key_id: str | None = None) -> int:
        """Apply all the edits to this revision or none, and return the new revision's number.

        The edits are worked out with no lock held, and stored only if the revision is still the latest.
        """
        with self._database.reading() as sql:
            row = _editable_job(sql, job_id, revision)
            base = StoredRevision(sql, job_id, revision, row.options.single_segment)
            duration = round(row.options.start + row.expected_samples / SAMPLE_RATE, 3)
            draft = Draft(base, duration, timed=row.options.timestamps == "word")
            draft.apply(edits)
        changed, new = draft.changed_segments, revision + 1
        with self._database.writing() as tx:
            job = lock_job_or_raise(tx, job_id)
            row = _editable_job(tx.sql, job_id, revision)
            job.level = CURRENT_LEVEL  # An earlier release may not know these edits, so it must not export.
            tx.sql.execute(jobs.update().where(jobs.c.id == job_id).values(revision=new, level=job.level))
            _add_segments(tx, job_id, changed, new)
            entry = {"job_id": job_id, "id": new, "key_id": key_id, "created_at": tx.now}
            entry |= {"edits": list(map(as_logged, edits)), "changed_segments": len(changed)}
            tx.sql.execute(revisions.insert(), entry | {"speaker_names": draft.speaker_names})
            if draft.redactions:
                drop_passages(tx, job_id)
                erase_insights(tx, job)
                translated = job.options.task == "translate"
                if add_spans(
                    tx, job_id, erase(tx, job_id, draft.redactions, duration, translated=translated)
                ):
                    tx.sql.execute(steps.delete().where(steps.c.job_id == job_id, is_kind(CONVERT)))
                    queue_again(tx, job, SILENCE)
                if _has_exports(row):  # The exported files hold the erased words.
                    queue_again(tx, job, EXPORT)
        if draft.redactions:
            self._database.drop_deleted_data()
        return new

    def page(self, job_id: str, limit: int, after: int = 0) -> list[Revision]:
        """Return the revisions after this one, oldest first."""
        with self._database.reading() as sql:
            _job(sql, job_id)
            rows = sql.execute(_LOG.where(revisions.c.job_id == job_id, revisions.c.id > after).limit(limit))
            return [Revision(*row) for row in rows]

    def export_again(self, job_id: str) -> None:
        with self._database.writing() as tx:
            job = lock_job_or_raise(tx, job_id)
            if not _has_exports(_succeeded_job(tx.sql, job_id)):
                raise Conflict("job_has_no_output", "The job was submitted without an `output`.")
            queue_again(tx, job, EXPORT)


def _job(sql: sa.Connection, job_id: str) -> AnyRow:
    if not (row := sql.execute(_JOB, {"job": job_id}).first()):
        raise not_found("job", job_id)
    check_level_is_known(row.level)
    return row


def _succeeded_job(sql: sa.Connection, job_id: str) -> AnyRow:
    if (row := _job(sql, job_id)).state != "succeeded":
        raise Conflict("job_not_finished", f"This needs a job that has succeeded; this one is {row.state}.")
    return row


def _editable_job(sql: sa.Connection, job_id: str, revision: int) -> AnyRow:
    if (row := _succeeded_job(sql, job_id)).revision != revision:
        message = f"The latest revision is {row.revision}, not {revision}. Read the transcript again."
        raise Conflict("stale_revision", message, "revision")
    return row


def _has_exports(job: AnyRow) -> bool:
    return bool(job.options.output or job.further_exports)


def _add_segments(tx: Transaction, job_id: str, changed: Sequence[Segment], revision: int) -> None:
    own = {"job_id": job_id, "revision": revision, "superseded_in": NOT_SUPERSEDED}
    for first in range(0, len(changed), _SEGMENTS_AT_ONCE):
        page = changed[first : first + _SEGMENTS_AT_ONCE]
        tx.sql.execute(
            _SUPERSEDE.values(superseded_in=revision), {"job": job_id, "ids": [s.id for s in page]}
        )
        _insert(tx.sql, [own | {name: getattr(segment, name) for name in SEGMENT_FIELDS} for segment in page])
