"""This module defines tenants, their limits and their keys."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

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


@dataclass(frozen=True)
class Tenant:
    name: str
    admin: bool
    limits: Limits | None
    queued_jobs: int
    audio_hours: float  # Transcribed since the tenant was made, whether or not the jobs still exist.
    webhook_secret: str  # Empty if the caller's key is read-only.
    read_only: bool = False  # True if the caller's key is read-only.


@dataclass(frozen=True)
class Key:
    id: str
    tenant: str
    label: str
    ending: str  # The key's last characters, enough to recognise it by.
    created_at: datetime
    revoked_at: datetime | None
    read_only: bool = False


@dataclass(frozen=True)
class Caller:
    """A caller is the tenant whose key came with a request."""

    tenant: str = ADMIN
    limits: Limits | None = None
    key_id: str | None = None  # STENOPOOL_API_KEY has no id.
    read_only: bool = False

    @property
    def scope(self) -> str | None:
        """Return the tenant whose work the caller is confined to, or None for an admin."""
        return None if self.tenant == ADMIN else self.tenant
