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
    total: int  # Jobs. It grows while the stage is `listing`.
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
    can_retry: bool = False  # A retry would find a job or a listing to go on with.


@dataclass(frozen=True)
class Entry:
    """An entry says what became of one object or row.

    One that was skipped as `unchanged` shows its earlier job.
    """

    number: int
    source: str
    path: str
    skipped: Skip | None
    job_id: str | None
    state: JobState | None  # None without a job, also once that is deleted.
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
    """The batch that was waited for has a job that failed, or was cancelled. The others' results stand."""

    def __init__(self, batch: Batch) -> None:
        error = batch.error or Failure("batch_cancelled", "The batch was cancelled.")
        super().__init__(error.code, error.message)
        self.batch = batch
