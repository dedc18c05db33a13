"""This module keeps the logins of single sign-on. It stores only the hashes of their cookies."""

import hashlib
import secrets
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from stenopool.ledger.database import Database
from stenopool.ledger.schema import logins
from stenopool.tenant import Identity


class Logins:
    def __init__(self, database: Database) -> None:
        self._database = database

    def begin(self, identity: Identity, length: timedelta) -> str:
        """Return the secret for a new login's cookie."""
        row = {"digest": _digest(secret := secrets.token_urlsafe(32)), **identity._asdict()}
        with self._database.writing() as tx:
            tx.sql.execute(logins.delete().where(logins.c.expires_at < tx.now))
            tx.sql.execute(logins.insert(), row | {"expires_at": tx.now + length})
        return secret

    def identity(self, secret: str) -> Identity | None:
        query = sa.select(*logins.c[*Identity._fields]).filter_by(digest=_digest(secret))
        with self._database.reading() as sql:
            row = sql.execute(query.where(logins.c.expires_at > datetime.now(UTC))).first()
        return Identity(*row) if row else None

    def end(self, secret: str) -> None:
        with self._database.writing() as tx:
            tx.sql.execute(logins.delete().filter_by(digest=_digest(secret)))


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
