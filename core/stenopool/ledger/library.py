"""This module keeps each tenant's enrolled voices. Only `entries` reads their embeddings."""

from contextlib import suppress
from typing import Any

import sqlalchemy as sa

from stenopool.ids import new_id, not_found
from stenopool.job import Failure
from stenopool.ledger.database import AnyRow, Database
from stenopool.ledger.queue.claim import Claim, JobSnapshot
from stenopool.ledger.queue.leases import job_snapshots
from stenopool.ledger.queue.steps import add_steps, arrival_turn, live_claims, new_step
from stenopool.ledger.schema import library, steps
from stenopool.library import EnrolledSpeaker
from stenopool.pipeline.enrolment import LibraryEntry, VoiceSource
from stenopool.pipeline.levels import CURRENT_LEVEL
from stenopool.pipeline.step_kinds import ENROL

_SHOWN = sa.select(*library.c["id", "tenant", "name", "speech_seconds", "model", "error", "created_at"])


class Library:
    def __init__(self, database: Database) -> None:
        self._database = database

    def request(self, tenant: str, name: str, source: VoiceSource, idempotency_key: str | None = None) -> str:
        """Add a speaker with the step that embeds the voice, unless an earlier request had the same key."""
        row = {"id": new_id("speaker"), "tenant": tenant, "name": name, "idempotency_key": idempotency_key}
        with suppress(sa.exc.IntegrityError), self._database.writing() as tx:
            tx.sql.execute(library.insert(), row | {"source": source, "created_at": tx.now})
            step = new_step(ENROL, tenant, arrival_turn(tx.now), tx.now, CURRENT_LEVEL)
            add_steps(tx, [step | {"speaker_id": row["id"]}])
            return str(row["id"])
        with self._database.reading() as sql:
            earlier = sa.select(library.c.id).filter_by(tenant=tenant, idempotency_key=idempotency_key)
            return str(sql.scalar(earlier))

    def add(self, tenant: str, entry: LibraryEntry, speech_seconds: float) -> str:
        """Add a voice that the caller has embedded itself."""
        row = {"id": (speaker_id := new_id("speaker")), "tenant": tenant, "speech_seconds": speech_seconds}
        with self._database.writing() as tx:
            tx.sql.execute(library.insert(), row | entry._asdict() | {"created_at": tx.now})
        return speaker_id

    def source(self, claim: Claim) -> tuple[str, VoiceSource, JobSnapshot | None]:
        """Return the name and the source of a claim's speaker, with the source's job if that still exists."""
        with self._database.reading() as sql:
            if not (
                row := sql.execute(sa.select(*library.c["name", "source"]).filter_by(id=claim.owner)).first()
            ):
                raise not_found("speaker", claim.owner)
            return row.name, row.source, job_snapshots(sql, {row.source.job_id}).get(row.source.job_id)

    def enrol(self, claim: Claim, entry: LibraryEntry, speech_seconds: float) -> None:
        self._end(claim, entry._asdict() | {"speech_seconds": speech_seconds})

    def fail(self, claim: Claim, error: Failure) -> None:
        self._end(claim, {"error": error})

    def speaker(self, speaker_id: str, scope: str | None = None) -> EnrolledSpeaker:
        if found := self._read(_SHOWN.filter_by(id=speaker_id), scope):
            return found[0]
        raise not_found("speaker", speaker_id)

    def page(
        self, limit: int | None, before: str | None = None, scope: str | None = None
    ) -> list[EnrolledSpeaker]:
        """Return the speakers, newest first."""
        query = _SHOWN.order_by(library.c.id.desc()).limit(limit)
        return self._read(query.where(library.c.id < before) if before else query, scope)

    def entries(self, tenant: str) -> list[LibraryEntry]:
        query = sa.select(*library.c[*LibraryEntry._fields]).where(library.c.voiceprint.is_not(None))
        with self._database.reading() as sql:
            return [LibraryEntry(*row) for row in sql.execute(query.filter_by(tenant=tenant).order_by("id"))]

    def delete(self, speaker_id: str) -> None:
        with self._database.writing() as tx:
            tx.sql.execute(steps.delete().filter_by(speaker_id=speaker_id))  # Steps are always locked first.
            tx.sql.execute(library.delete().filter_by(id=speaker_id))
        self._database.empty_write_ahead_log()

    def _end(self, claim: Claim, result: dict[str, object]) -> None:
        with self._database.writing() as tx:
            if live_claims(tx, [claim]):
                tx.sql.execute(library.update().filter_by(id=claim.owner).values(result | {"source": None}))
                tx.sql.execute(steps.delete().filter_by(id=claim.step))
        self._database.empty_write_ahead_log()

    def _read(self, query: sa.Select[*tuple[Any, ...]], scope: str | None) -> list[EnrolledSpeaker]:
        with self._database.reading() as sql:
            return list(map(_shown, sql.execute(query.where(library.c.tenant == scope) if scope else query)))


def _shown(row: AnyRow) -> EnrolledSpeaker:
    return EnrolledSpeaker(
        state="failed" if row.error else "enrolled" if row.model else "pending", **row._asdict()
    )
