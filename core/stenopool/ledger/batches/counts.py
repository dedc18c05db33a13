"""This module defines a batch's running totals. Its jobs update them, so a read counts nothing."""

from dataclasses import dataclass, field, replace
from typing import Literal, get_args

from stenopool.job import ACTIVE, Cause, Failure, JobState
from stenopool.selection import Skip


@dataclass(frozen=True)
class JobSummary:
    """A summary holds what a batch's totals need to know of one job."""

    state: JobState
    failure: Failure | None
    weight: int
    audio_seconds: float


def progress_weight(size: int | None) -> int:
    """Return a job's weight in its batch's progress. Its size stands in for its unknown duration."""
    return (size or 0) + 1


@dataclass
class BatchCounts:
    counts: dict[JobState, int] = field(default_factory=lambda: dict.fromkeys(get_args(JobState), 0))
    skipped: dict[Skip, int] = field(default_factory=lambda: dict.fromkeys(get_args(Skip), 0))
    causes: dict[str, Cause] = field(default_factory=dict)
    weight: int = 0
    ended_weight: int = 0
    audio_seconds: float = 0

    @property
    def jobs(self) -> int:
        return sum(self.counts.values())

    @property
    def entries(self) -> int:
        return self.jobs + sum(self.skipped.values())

    @property
    def active(self) -> int:
        return sum(self.counts[state] for state in ACTIVE)

    def count(self, job: JobSummary, sign: Literal[1, -1] = 1) -> None:
        self.counts[job.state] += sign
        self.weight += sign * job.weight
        self.ended_weight += sign * job.weight * (job.state not in ACTIVE)
        self.audio_seconds += sign * job.audio_seconds * (job.state == "succeeded")
        if job.failure:
            known = self.causes.pop(job.failure.code, Cause(job.failure.code, 0, ""))
            if count := known.count + sign:
                message = job.failure.message if sign > 0 else known.message
                self.causes[known.code] = replace(known, count=count, message=message)


@dataclass(frozen=True)
class BulkAction:
    """A bulk action is done to each of a batch's jobs, a page at a time."""

    action: Literal["cancel", "retry", "delete"]
    states: tuple[JobState, ...]
    after: str = ""  # The id of the last job that the action has dealt with.
