"""This module records every file that a job's transcript is exported to, so that an edit reaches them all."""

from collections.abc import Sequence

import sqlalchemy as sa

from stenopool.ids import not_found
from stenopool.ledger.database import AnyRow, Database
from stenopool.ledger.jobs.locking import lock_job_or_raise
from stenopool.ledger.queries.progress import export_files_of
from stenopool.ledger.schema import jobs
from stenopool.storage.exports import ExportFile

_JOB = sa.select(*jobs.c["options", "export_path", "further_exports", "revision"]).where(
    jobs.c.id == sa.bindparam("job")
)


class Exports:
    def __init__(self, database: Database) -> None:
        self._database = database

    def files(self, job_id: str) -> list[ExportFile]:
        with self._database.reading() as sql:
            return files_of(sql, job_id)

    def revision(self, job_id: str) -> int:
        with self._database.reading() as sql:
            return int(_job(sql, job_id).revision)

    def source_url(self, job_id: str) -> str | None:
        with self._database.reading() as sql:
            source = sql.scalar(sa.select(jobs.c.source).where(jobs.c.id == job_id))
        return source.url if source else None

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
