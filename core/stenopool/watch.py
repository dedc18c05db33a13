"""This module defines a watch, which makes a batch of whatever is new under a prefix."""

from dataclasses import dataclass
from datetime import datetime

from pydantic import BaseModel, Field

from stenopool.job import Failure
from stenopool.options import JobOptions
from stenopool.selection import Selection


class Schedule(BaseModel, frozen=True, allow_inf_nan=False):
    every_seconds: float = Field(60, ge=1, le=31 * 86_400, description="The pause between two looks.")


@dataclass(frozen=True)
class Watch:
    id: str
    tenant: str
    prefix: str
    every_seconds: float
    options: JobOptions
    selection: Selection
    created_at: datetime
    last_looked_at: datetime | None
    error: Failure | None  # This is why the latest look failed, if it did.
    failed_looks: int  # This many looks in a row have failed.
    recordings: int  # The watch has put this many recordings into batches.
    last_batch_id: str | None
    failed_batches: int


@dataclass(frozen=True)
class WatchList:
    data: list[Watch]
    next_cursor: str | None
