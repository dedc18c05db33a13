"""A claim: a worker's lease on one step, with what the step needs to know of its job."""

from dataclasses import dataclass
from datetime import datetime

from stenopool.job import Kind
from stenopool.options import JobOptions
from stenopool.pipeline.block import Checkpoint
from stenopool.pipeline.window import Window
from stenopool.storage.sources import Source

MAX_ATTEMPTS = 5
# One lost lease is an ordinary preemption. After two, the step itself may be the cause.
SUSPECT_AFTER_ATTEMPTS = 2
_NATIVE = ("prepare", "convert", "transcribe")  # They run code that can crash the process.


@dataclass(frozen=True)
class JobSnapshot:
    id: str
    name: str
    model: str
    source: Source
    options: JobOptions
    language: str | None
    run: int
    checkpoint: Checkpoint
    stitched: int
    context: dict[int, list[int]]


@dataclass(frozen=True)
class Claim:
    step: int
    token: int  # Each claim of a step raises it, and only the latest can commit.
    kind: Kind
    number: int
    attempt: int
    window: Window | None
    owner: str  # The id of its job, batch or webhook.
    brief: JobSnapshot | None
    at: datetime

    @property
    def job(self) -> JobSnapshot:
        assert self.brief, "The step belongs to a batch or a webhook."
        return self.brief

    @property
    def suspect(self) -> bool:
        """It must run alone in its process, so that another crash harms no other job."""
        return self.kind in _NATIVE and self.attempt > SUSPECT_AFTER_ATTEMPTS
