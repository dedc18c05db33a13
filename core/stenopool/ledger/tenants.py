"""This module keeps tenants and their keys."""

import base64
import hashlib
import os
import re
import secrets
import socket
from datetime import UTC, datetime
from typing import cast

import psutil
import sqlalchemy as sa

from stenopool.errors import NotFound, StenopoolError, printable
from stenopool.ids import new_id
from stenopool.ledger.audit import Act, record_in
from stenopool.ledger.database import Database, Transaction
from stenopool.ledger.schema import IS_QUEUED_TOTAL, IS_RUNNING, batches, job_totals, jobs, keys, tenants
from stenopool.tenant import ADMIN, TENANT_PATTERN, Caller, Key, Limits, Tenant

# The stored digest of a read-only key begins with this prefix.
_READ_ONLY = "read-only:"
_IS_READ_ONLY = keys.c.digest.startswith(_READ_ONLY).label("read_only")
_KEYS = sa.select(
    *keys.c["id", "tenant", "label", "ending", "created_at", "revoked_at", "expires_at", "last_used_at"],
    _IS_READ_ONLY,
).order_by(keys.c.id)
_CALLER = (
    sa.select(tenants.c.name, tenants.c.limits, keys.c.id, _IS_READ_ONLY, keys.c.id.label("actor"))
    .join(keys)
    .where(keys.c.digest.in_(sa.bindparam("digests", expanding=True)), keys.c.revoked_at.is_(None))
    .where(keys.c.expires_at.is_(None) | (keys.c.expires_at > sa.bindparam("now")))
)
_ANY_KEY = sa.select(keys.c.id).limit(1)
_QUEUED = sa.select(sa.func.coalesce(sa.func.sum(job_totals.c.jobs), 0)).where(
    IS_QUEUED_TOTAL, job_totals.c.tenant == tenants.c.name
)
_RUNNING = sa.select(sa.func.count()).where(IS_RUNNING, jobs.c.tenant == tenants.c.name)
_ACTIVE_JOBS = sa.cast(_QUEUED.scalar_subquery() + _RUNNING.scalar_subquery(), sa.BigInteger)
_LISTING = sa.select(sa.func.count()).where(
    batches.c.tenant == tenants.c.name, batches.c.finished_at.is_(None), ~batches.c.listed
)


class Tenants:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create_key(
        self, tenant: str, label: str = "", *, read_only: bool = False, expires_at: datetime | None = None
    ) -> tuple[str, str]:
        """Return a new key's id and the key itself, which is not kept. An unknown tenant is created."""
        key_id, secret = new_id("key"), f"steno_{secrets.token_urlsafe(32)}"
        with self._database.writing() as tx:
            _ensure(tx, tenant)
            row = {"id": key_id, "tenant": tenant, "label": printable(label), "created_at": tx.now}
            row |= {"expires_at": expires_at and expires_at.astimezone(UTC)}
            tx.sql.execute(keys.insert(), row | {"digest": _digest(secret, read_only), "ending": secret[-4:]})
            _record(tx, tenant, "key.create", key_id)
        return key_id, secret

    def revoke_key(self, key_id: str) -> None:
        with self._database.writing() as tx:
            first = sa.func.coalesce(keys.c.revoked_at, sa.literal(tx.now, keys.c.revoked_at.type))
            revoke = keys.update().where(keys.c.id == printable(key_id)).values(revoked_at=first)
            if not (tenant := tx.sql.scalar(revoke.returning(keys.c.tenant))):
                raise NotFound("key_not_found", "No key has this id. `stenopool keys list` shows them.")
            _record(tx, tenant, "key.revoke", key_id)

    def note_use(self, key_id: str) -> None:
        with self._database.writing() as tx:
            tx.sql.execute(keys.update().filter_by(id=key_id).values(last_used_at=tx.now))

    def limits_of(self, name: str) -> Limits | None:
        """Return a tenant's limits. A tenant that only single sign-on has named so far is created."""
        with self._database.reading() as sql:
            if row := sql.execute(sa.select(tenants.c.limits).filter_by(name=name)).first():
                return cast(Limits | None, row.limits)
        with self._database.writing() as tx:
            _ensure(tx, name)
        return Limits()

    def all_keys(self) -> list[Key]:
        with self._database.reading() as sql:
            return [Key(**row._asdict()) for row in sql.execute(_KEYS)]

    def any_key(self) -> bool:
        """Say whether any key exists. Revoked keys count, so revoking the last one opens nothing."""
        with self._database.reading() as sql:
            return sql.scalar(_ANY_KEY) is not None

    def caller(self, secret: str) -> Caller | None:
        with self._database.reading() as sql:
            row = sql.execute(
                _CALLER,
                {"digests": [_digest(secret, False), _digest(secret, True)], "now": datetime.now(UTC)},
            ).first()
        return Caller(*row) if row else None

    def set_limits(self, name: str, limits: Limits) -> None:
        if name == ADMIN:
            raise StenopoolError("invalid_tenant", "Admin keys have no limits.")
        with self._database.writing() as tx:
            _ensure(tx, name)
            tx.sql.execute(tenants.update().where(tenants.c.name == name).values(limits=limits))
            _record(tx, name, "tenant.set_limits")

    def renew_webhook_secret(self, name: str) -> None:
        with self._database.writing() as tx:
            tx.sql.execute(tenants.update().where(tenants.c.name == name).values(webhook_secret=_secret()))
            _record(tx, printable(name), "tenant.renew_secret")

    def all(self, only: str | None = None) -> list[Tenant]:
        query = sa.select(tenants, _ACTIVE_JOBS.label("queued")).order_by(tenants.c.name)
        with self._database.reading() as sql:
            rows = sql.execute(query.where(tenants.c.name == printable(only)) if only else query).all()
        return [
            Tenant(
                r.name,
                r.name == ADMIN,
                r.limits,
                r.queued,
                round(r.audio_seconds / 3600, 4),
                r.webhook_secret,
            )
            for r in rows
        ]

    def remaining_quota(self, name: str, *, count_listings: bool = False) -> int | None:
        """Return how many more jobs the tenant may queue, or None if it has no limit.

        With `count_listings`, each batch that is still being listed counts as one job.
        """
        with self._database.reading() as sql:
            limits = sql.scalar(sa.select(tenants.c.limits).where(tenants.c.name == name))
            if not limits or not limits.max_queued_jobs:
                return None
            used = _ACTIVE_JOBS + _LISTING.scalar_subquery() if count_listings else _ACTIVE_JOBS
            return max(
                int(limits.max_queued_jobs - sql.scalar(sa.select(used).where(tenants.c.name == name))), 0
            )


def lock_tenant(tx: Transaction, name: str) -> None:
    tx.sql.execute(sa.select(tenants.c.name).where(tenants.c.name == name).with_for_update(key_share=True))


def _ensure(tx: Transaction, name: str) -> None:
    if not re.fullmatch(TENANT_PATTERN, name):
        message = "A tenant's name has up to 63 small letters, digits, dots, dashes and underscores."
        raise StenopoolError("invalid_tenant", message)
    lock_tenant(tx, ADMIN)  # The lock keeps two commands from both making the tenant.
    if not tx.sql.scalar(sa.select(tenants.c.name).where(tenants.c.name == name)):
        row = {"name": name, "limits": Limits(), "webhook_secret": _secret(), "audio_seconds": 0}
        tx.sql.execute(tenants.insert(), row)


def _record(tx: Transaction, tenant: str, action: str, key_id: str | None = None) -> None:
    """Only the command changes keys and tenants, so the actor is whoever runs this process."""
    user = os.environ.get("SUDO_USER") or psutil.Process().username()
    record_in(tx, Act(printable(f"operator {user}@{socket.gethostname()}"), tenant, action, key_id))


def _secret() -> str:
    return f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"


def _digest(secret: str, read_only: bool) -> str:
    """Hash a key. It is 256 random bits, so it needs no salt and no slow hash."""
    return (_READ_ONLY if read_only else "") + hashlib.sha256(secret.encode(errors="replace")).hexdigest()
