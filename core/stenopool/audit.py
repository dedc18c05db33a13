"""This module defines the audit trail's entries, and a day's usage."""

from dataclasses import dataclass
from datetime import date, datetime


@dataclass(frozen=True)
class AuditEntry:
    time: datetime
    actor: str  # A key's id, a person or a service as the identity provider names them, or an operator.
    tenant: str  # The entry is in this tenant's trail. For a job, that is the job's owner.
    action: str
    job: str | None
    target: str | None  # The id of the batch, watch, voice, key or webhook, if the action is on one.
    address: str | None


@dataclass(frozen=True)
class AuditList:
    data: list[AuditEntry]
    next_cursor: str | None


@dataclass(frozen=True)
class DailyUsage:
    day: date  # The UTC day on which the jobs ended.
    tenant: str
    model: str
    jobs: int
    audio_seconds: float


@dataclass(frozen=True)
class UsageList:
    data: list[DailyUsage]
    next_cursor: str | None = None
