"""This module indexes the transcripts of jobs that have succeeded.

No commit writes to the index. A job needs indexing while its `indexed_revision` is not its `revision`, which
is true of a job that has just succeeded, and again after each edit.
"""

import time
from itertools import islice

import sqlalchemy as sa

from stenopool.ledger.bulk import BulkInsert
from stenopool.ledger.database import AnyRow, Database, Transaction
from stenopool.ledger.edits.stored_revision import StoredRevision
from stenopool.ledger.schema import IS_UNINDEXED, jobs, passages
from stenopool.pipeline.levels import CURRENT_LEVEL
from stenopool.search.lexemes import passage_lexemes
from stenopool.search.passages import passages_of

_PASSAGES_AT_ONCE = 200
_UNINDEXED = (
    sa.select(*jobs.c["id", "tenant", "revision", "options"])
    .where(IS_UNINDEXED, jobs.c.level <= CURRENT_LEVEL)
    .order_by(jobs.c.tenant.desc(), jobs.c.id.desc())
    .limit(1)
)
_MARK = jobs.update().where(jobs.c.id == sa.bindparam("job")).values(indexed_revision=jobs.c.revision)
_DROP = passages.delete().where(passages.c.job_id == sa.bindparam("job"))
_insert = BulkInsert(passages)


class Indexing:
    def __init__(self, database: Database) -> None:
        self._database = database

    def catch_up(self, seconds: float, scope: str | None = None, *, waits: bool = False) -> bool:
        """Index jobs for about this long, the newest first, and say whether none is left.

        With `waits`, a job that another process is indexing is waited for, and not passed over.
        """
        until = time.monotonic() + seconds
        query = _UNINDEXED.where(jobs.c.tenant == scope) if scope else _UNINDEXED
        while self._exists(query):
            if time.monotonic() > until:
                return False
            with self._database.writing() as tx:
                if job := tx.sql.execute(
                    query.with_for_update(key_share=True, skip_locked=not waits)
                ).first():
                    _index(tx, job)
                elif not waits:
                    return False
        return True

    def _exists(self, query: sa.Executable) -> bool:
        with self._database.reading() as sql:
            return sql.execute(query).first() is not None


def drop_passages(tx: Transaction, job_id: str) -> None:
    tx.sql.execute(_DROP, {"job": job_id})


def _index(tx: Transaction, job: AnyRow) -> None:
    drop_passages(tx, job.id)
    stored = StoredRevision(tx.sql, job.id, job.revision, job.options.single_segment)
    rows = (
        {
            "job_id": job.id,
            "last_segment": passage.place_of(passage.segments[-1]),
            "passage": passage,
            "lexemes": passage_lexemes(passage, job.tenant),
        }
        for passage in passages_of(stored.shown_segments(with_words=False))
    )
    while page := list(islice(rows, _PASSAGES_AT_ONCE)):
        _insert(tx.sql, page)
    tx.sql.execute(_MARK, {"job": job.id})
