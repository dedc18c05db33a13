"""This module keeps watches. Each has one step, which any worker may claim when its next look is due."""

import hashlib
from collections.abc import Sequence
from dataclasses import fields, replace
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from stenopool.errors import printable
from stenopool.ids import not_found
from stenopool.job import Failure
from stenopool.ledger.attachments import add_attachments
from stenopool.ledger.batches.lifecycle import BatchSubmission, insert_batch
from stenopool.ledger.bulk import BulkInsert, rows_of
from stenopool.ledger.database import Database, Transaction
from stenopool.ledger.jobs.lifecycle import find_by_idempotency_key
from stenopool.ledger.queue.claim import Claim
from stenopool.ledger.queue.steps import add_steps, arrival_turn, live_claims, new_step, requeue
from stenopool.ledger.schema import attachments, batches, steps, watched_objects, watches
from stenopool.pipeline.attachments import split_attachments
from stenopool.pipeline.levels import CURRENT_LEVEL
from stenopool.pipeline.step_kinds import LOOK
from stenopool.storage.sources import Source
from stenopool.watch import Watch

FAILING_AFTER_LOOKS = 3
_OF_BATCH = ("tenant", "prefix", "model", "options", "selection", "routing")
_FAILED = sa.select(sa.func.count()).where(batches.c.watch_id == watches.c.id, batches.c.state == "failed")
_SHOWN = sa.select(*watches.c[*(field.name for field in fields(Watch)[:-1])], _FAILED.scalar_subquery())
_add_objects = BulkInsert(watched_objects)


class Watches:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, watch: BatchSubmission, every_seconds: float) -> str:
        """Add a watch whose batches are like this one, unless an earlier request had the same key."""
        options, attached = split_attachments(watch.options)
        row = {name: getattr(watch, name) for name in ("id", *_OF_BATCH, "idempotency_key", "fingerprint")}
        row |= {
            "options": options,
            "every_seconds": every_seconds,
            "cursor": "",
            "failed_looks": 0,
            "recordings": 0,
        }
        try:
            with self._database.writing() as tx:
                tx.sql.execute(watches.insert(), row | {"created_at": tx.now})
                add_attachments(tx, "watch_id", watch.id, attached)
                step = new_step(LOOK, watch.tenant, arrival_turn(tx.now), tx.now, CURRENT_LEVEL)
                add_steps(tx, [step | {"watch_id": watch.id}])
        except sa.exc.IntegrityError:
            key, digest = watch.idempotency_key, watch.fingerprint
            if earlier := key and find_by_idempotency_key(self._database, watches, watch.tenant, key, digest):
                return earlier
            raise
        return watch.id

    def watch(self, watch_id: str, scope: str | None = None) -> Watch:
        if found := self._read(_SHOWN.where(watches.c.id == watch_id), scope):
            return found[0]
        raise not_found("watch", watch_id)

    def page(self, limit: int, before: str | None = None, scope: str | None = None) -> list[Watch]:
        query = _SHOWN.order_by(watches.c.id.desc()).limit(limit)
        return self._read(query.where(watches.c.id < before) if before else query, scope)

    def count_failing(self) -> int:
        with self._database.reading() as sql:
            query = sa.select(sa.func.count()).where(watches.c.failed_looks >= FAILING_AFTER_LOOKS)
            return sql.execute(query).scalar_one()

    def delete(self, watch_id: str) -> None:
        with self._database.writing() as tx:
            tx.sql.execute(steps.delete().filter_by(watch_id=watch_id))  # Steps are always locked first.
            tx.sql.execute(watches.delete().filter_by(id=watch_id))
        self._database.empty_write_ahead_log()

    def next_batch(self, watch_id: str, batch_id: str) -> tuple[BatchSubmission, str] | None:
        """Return the batch that the watch would make, and the place from which its look goes on."""
        with self._database.reading() as sql:
            row = sql.execute(sa.select(*watches.c[*_OF_BATCH, "cursor"]).filter_by(id=watch_id)).first()
        if not row:
            return None
        own = {name: getattr(row, name) for name in _OF_BATCH}
        return BatchSubmission(batch_id, name=row.prefix, watch_id=watch_id, **own), row.cursor

    def unseen(self, watch_id: str, listed: Sequence[Source]) -> list[Source]:
        """Return the objects that the watch has not yet taken in this version."""
        rows = [_row(watch_id, source) for source in listed]
        with self._database.reading() as sql:
            each = rows_of(sql, [row["object"] for row in rows])
            version = sa.select(watched_objects.c.version).filter_by(watch_id=watch_id, object=each)
            seen = dict(sql.execute(sa.select(each, version.scalar_subquery())).all())
        return [
            source for source, row in zip(listed, rows, strict=True) if seen[row["object"]] != row["version"]
        ]

    def commit(
        self, claim: Claim, batch: BatchSubmission, found: Sequence[Source], cursor: str | None
    ) -> None:
        """Note the objects and make their batch in one transaction, so that each is taken exactly once."""
        with self._database.writing() as tx:
            if not live_claims(tx, [claim]):
                return
            changes: dict[str, Any] = {"error": None, "failed_looks": 0}
            if found:
                rows = [_row(claim.owner, source) for source in found]
                again = watched_objects.c.object.in_(
                    sa.select(rows_of(tx.sql, [row["object"] for row in rows]))
                )
                tx.sql.execute(watched_objects.delete().filter_by(watch_id=claim.owner).where(again))
                _add_objects(tx.sql, rows)
                insert_batch(tx, replace(batch, prefix=None))
                own = sa.select(*attachments.c["reference", "content"]).filter_by(watch_id=claim.owner)
                add_attachments(tx, "batch_id", batch.id, dict(tx.sql.execute(own).all()))
                changes |= {"last_batch_id": batch.id, "recordings": watches.c.recordings + len(found)}
            _end_look(tx, claim, changes, cursor)

    def fail(self, claim: Claim, error: Failure) -> None:
        with self._database.writing() as tx:
            if live_claims(tx, [claim]):
                error = Failure(error.code, printable(error.message))
                _end_look(tx, claim, {"error": error, "failed_looks": watches.c.failed_looks + 1}, None)

    def _read(self, query: sa.Select[*tuple[Any, ...]], scope: str | None) -> list[Watch]:
        with self._database.reading() as sql:
            found = [
                Watch(*row) for row in sql.execute(query.where(watches.c.tenant == scope) if scope else query)
            ]
        return [replace(watch, options=watch.options.shown()) for watch in found]


def _end_look(tx: Transaction, claim: Claim, changes: dict[str, Any], cursor: str | None) -> None:
    update = (
        watches.update()
        .filter_by(id=claim.owner)
        .values(changes | {"cursor": cursor or "", "last_looked_at": tx.now})
    )
    seconds = tx.sql.execute(update.returning(watches.c.every_seconds)).scalar_one()
    requeue(tx, claim.step, timedelta(seconds=0 if cursor else seconds))


def _row(watch_id: str, source: Source) -> dict[str, str]:
    def digest(text: str) -> str:
        return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]

    return {
        "watch_id": watch_id,
        "object": digest(source.url),
        "version": digest(f"{source.size} {source.version}"),
    }
