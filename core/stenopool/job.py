"""This module defines a job and its session as users see them."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Literal, get_args

from pydantic import Field, JsonValue

from stenopool.errors import StenopoolError
from stenopool.options import JobOptions
from stenopool.pipeline.step_kinds import STEP_KINDS, Role
from stenopool.segments import Notice, Segment, Track

JobState = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Stage = Literal["queued", "preparing", "transcribing", "exporting", "finished"]
AudioFormat = Literal["original", "wav"]

ACTIVE: tuple[JobState, ...] = ("queued", "running")
KINDS = tuple(STEP_KINDS)
Kind = Literal[KINDS]  # type: ignore[valid-type]
# These are the kinds of step that a worker of each role takes.
ROLES = {role: tuple(name for name in KINDS if STEP_KINDS[name].role == role) for role in get_args(Role)}
WAITING_ITS_TURN = "Its turn."
MAX_IDS = 100  # One request may list this many jobs by id, so that its URL fits through a proxy.


@dataclass(frozen=True)
class Failure:
    code: str
    message: str


CANCELLED = Failure("job_cancelled", "The job was cancelled.")


@dataclass(frozen=True)
class Progress:
    state: JobState
    stage: Stage
    progress: float  # This share of the audio is done. The share never falls, and is 1 only on success.
    eta_seconds: float | None
    waiting_for: str | None


@dataclass(frozen=True)
class Job:
    id: str
    tenant: str
    batch_id: str | None
    name: str
    source: str | None
    state: JobState
    stage: Stage
    progress: float
    eta_seconds: float | None
    waiting_for: str | None
    model: str
    language: str | None
    duration: float | None
    options: JobOptions
    metadata: dict[str, JsonValue]
    error: Failure | None
    warnings: list[Notice]
    exports: list[str]  # The files at these addresses exist once the job has succeeded.
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    tracks: list[Track] = field(default_factory=list)  # The list is empty until a worker opens the recording.
    revision: int = 0  # The transcript's latest revision.
    exported_revision: int | None = None  # The revision that the exported files hold.
    # A browser should play this format, which matches the transcript's times. None means there is no audio.
    playback: AudioFormat | None = None
    insights_pending: bool = False  # The language model is at work on the job, or soon will be.


@dataclass(frozen=True)
class Session(Progress):
    """A session holds a job's progress and segments. Pass its `cursor` as `after` to get only new ones."""

    language: str | None
    error: Failure | None
    warnings: list[Notice]
    segments: list[Segment]
    cursor: int
    more: bool = False  # Further segments have been published, but the `limit` left them out.


@dataclass(frozen=True)
class Attempt:
    """An attempt is a claim on one of a job's steps that ended without a result."""

    kind: Annotated[str, Field(json_schema_extra={"enum": [*KINDS]})]  # A later server may have more kinds.
    window: int | None
    worker: str
    cause: str
    message: str
    counted: bool
    ended_at: datetime


@dataclass(frozen=True)
class Cause:
    """A cause counts the jobs that failed with one code, and has the message of one of them."""

    code: str
    count: int
    message: str


@dataclass(frozen=True)
class CauseList:
    data: list[Cause]
    next_cursor: str | None = None


@dataclass(frozen=True)
class JobList:
    data: list[Job]
    next_cursor: str | None


@dataclass(frozen=True)
class AttemptList:
    data: list[Attempt]
    next_cursor: str | None = None


class JobFailed(StenopoolError):
    """The job that was waited for failed or was cancelled. What it published can still be read."""

    def __init__(self, job: Job) -> None:
        error = job.error or CANCELLED
        super().__init__(error.code, error.message)
        self.job = job
