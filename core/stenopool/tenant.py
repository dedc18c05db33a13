"""This module defines tenants, their limits and their keys."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, BeforeValidator, ByteSize, ConfigDict, Field

ADMIN = "admin"  # The tenant whose keys see everything and have no limits.
TENANT_PATTERN = "^[a-z0-9][a-z0-9._-]{0,62}$"


def _none_if_named(value: Any) -> Any:
    return None if isinstance(value, str) and value.lower() == "none" else value


def _without_none(value: Any) -> Any:
    return [entry for entry in value if _none_if_named(entry)]


_Folders = Annotated[tuple[str, ...], BeforeValidator(_without_none)]
_Limit = Annotated[Annotated[int, Field(ge=1, le=10**9)] | None, BeforeValidator(_none_if_named)]


class Limits(BaseModel):
    """A tenant's limits. A bucket must be allowed both here and in the server's settings."""

    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    source_buckets: _Folders = Field((), description="Buckets or `bucket/folder` prefixes that it may read.")
    output_buckets: _Folders = Field((), description="Buckets or prefixes that it may export to.")
    max_priority: int = Field(50, ge=-100, le=100, description="The highest priority that it may ask for.")
    max_queued_jobs: _Limit = Field(None, description="Jobs that may be queued or running at once.")
    requests_per_minute: _Limit = Field(None, description="Requests to each API process.")
    audio_hours_per_month: Annotated[
        Annotated[float, Field(gt=0, le=10**9)] | None, BeforeValidator(_none_if_named)
    ] = Field(None, description="Hours of audio in a calendar month, after which it can submit no more.")
    max_stored_bytes: Annotated[Annotated[ByteSize, Field(ge=1)] | None, BeforeValidator(_none_if_named)] = (
        Field(None, description="Uploads, downloads and redacted audio that its jobs may keep, as in `50GB`.")
    )


@dataclass(frozen=True)
class Tenant:
    name: str
    admin: bool
    limits: Limits | None
    queued_jobs: int
    audio_hours: float  # Transcribed since the tenant was made, whether or not the jobs still exist.
    webhook_secret: str  # Empty if the caller's key is read-only.
    read_only: bool = False  # True if the caller's key is read-only.
    actor: str | None = None  # The caller, as the audit trail names them.
    tenants: list[str] = field(default_factory=list)  # A person who signed in may act for each of these.


@dataclass(frozen=True)
class Key:
    id: str
    tenant: str
    label: str
    ending: str  # The key's last characters, enough to recognise it by.
    created_at: datetime
    revoked_at: datetime | None
    read_only: bool = False
    expires_at: datetime | None = None
    last_used_at: datetime | None = None  # It may be behind by a minute.


class Identity(NamedTuple):
    """An identity is a person or a service, as the identity provider has described them."""

    actor: str
    claim_values: list[str]


@dataclass(frozen=True)
class Caller:
    """A caller is whoever made a request, with the tenant that they act for."""

    tenant: str = ADMIN
    limits: Limits | None = None
    key_id: str | None = None  # STENOPOOL_API_KEY has no id.
    read_only: bool = False
    actor: str = "local"
    tenants: tuple[str, ...] = ()

    @property
    def scope(self) -> str | None:
        """Return the tenant whose work the caller is confined to, or None for an admin."""
        return None if self.tenant == ADMIN else self.tenant
