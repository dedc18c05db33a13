"""This module records every file that a job's transcript is exported to, so that an edit reaches them all."""

from collections.abc import Sequence

import sqlalchemy as sa

from stenopool.ids import not_found
from stenopool.ledger.database import AnyRow, Database
from stenopool.ledger.jobs.locking import lock_job_or_raise
from stenopool.ledger.queries.progress import export_files_of
from stenopool.ledger.queue.steps import is_kind
from stenopool.ledger.schema import jobs, redactions, steps
from stenopool.pipeline.step_kinds import EXPORT, SILENCE
from stenopool.storage.exports import ExportFile, ExportOrigin

_JOB = sa.select(*jobs.c["options", "export_path", "further_exports", "revision"]).where(
    jobs.c.id == sa.bindparam("job")
)
_HAS_SPANS = sa.exists().where(redactions.c.job_id == jobs.c.id)
_IS_REWRITING = sa.exists().where(
    steps.c.job_id == jobs.c.id, is_kind(EXPORT, SILENCE), steps.c.state.not_in(["done", "held"])
)
OWES_REDACTED_EXPORT = (jobs.c.revision > 0) & _HAS_SPANS & _IS_REWRITING


class Exports:
    def __init__(self, database: Database) -> None:
        self._database = database

    def files(self, job_id: str) -> list[ExportFile]:
        with self._database.reading() as sql:
            return files_of(sql, job_id)

    def revision(self, job_id: str) -> int:
        with self._database.reading() as sql:
            return int(_job(sql, job_id).revision)

    def origin(self, job_id: str) -> ExportOrigin | None:
        query = sa.select(*jobs.c["source", "options", "state"], _HAS_SPANS.label("has_spans"))
        with self._database.reading() as sql:
            if not (row := sql.execute(query.where(jobs.c.id == job_id)).first()):
                return None
        redacts = row.options.redacts
        return ExportOrigin(row.source.url, redacts, redacts or row.has_spans, row.state == "succeeded")

    def behind_redactions(self, owner_id: str) -> list[str]:
        """Return this job, or this batch's jobs, whose exports may still hold what an edit has redacted."""
        is_owned = (jobs.c.id == owner_id) | (jobs.c.batch_id == owner_id)
        with self._database.reading() as sql:
            return list(sql.scalars(sa.select(jobs.c.id).where(is_owned, OWES_REDACTED_EXPORT)))

    def add(self, job_id: str, files: Sequence[ExportFile]) -> None:
        """Record files that a later batch has written from this job's transcript."""
        with self._database.writing() as tx:
            lock_job_or_raise(tx, job_id)
            every = {file.url: file for file in [*(_job(tx.sql, job_id).further_exports or []), *files]}
            tx.sql.execute(jobs.update().where(jobs.c.id == job_id).values(further_exports=[*every.values()]))


def files_of(sql: sa.Connection, job_id: str) -> list[ExportFile]:
    return export_files_of(_job(sql, job_id))


def _job(sql: sa.Connection, job_id: str) -> AnyRow:
    if row := sql.execute(_JOB, {"job": job_id}).first():
        return row
    raise not_found("job", job_id)
