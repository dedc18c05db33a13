"""This module defines a batch as users see it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import JsonValue

from stenopool.errors import StenopoolError
from stenopool.job import Cause, Failure, JobState
from stenopool.options import JobOptions
from stenopool.selection import Selection, Skip

BatchStage = Literal["listing", "transcribing", "cancelling", "retrying", "finished"]


@dataclass(frozen=True)
class Batch:
    id: str
    tenant: str
    name: str
    prefix: str | None
    state: JobState
    stage: BatchStage
    total: int  # The number of jobs, which grows while the stage is `listing`.
    counts: dict[JobState, int]
    skipped: dict[Skip, int]
    failures: list[Cause]
    audio_hours: float  # Of the jobs that succeeded.
    progress: float
    eta_seconds: float | None
    waiting_for: str | None
    model: str
    options: JobOptions
    selection: Selection
    metadata: dict[str, JsonValue]
    error: Failure | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    can_retry: bool = False  # True if a retry would find a job or a listing to resume.


@dataclass(frozen=True)
class Entry:
    """An entry is the outcome of one object or row. An entry skipped as `unchanged` shows the earlier job."""

    number: int
    source: str
    path: str
    skipped: Skip | None
    job_id: str | None
    state: JobState | None  # None if the entry has no job, or its job was deleted.
    duration: float | None
    language: str | None
    warnings: int
    error: Failure | None
    exports: list[str]
    metadata: dict[str, JsonValue]


@dataclass(frozen=True)
class BatchList:
    data: list[Batch]
    next_cursor: str | None


@dataclass(frozen=True)
class EntryList:
    data: list[Entry]
    next_cursor: str | None


class BatchFailed(StenopoolError):
    """The awaited batch was cancelled, or has a failed job. Its other jobs keep their results."""

    def __init__(self, batch: Batch) -> None:
        error = batch.error or Failure("batch_cancelled", "The batch was cancelled.")
        super().__init__(error.code, error.message)
        self.batch = batch
