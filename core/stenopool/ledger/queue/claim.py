"""A claim is a worker's lease on one step, together with what the step needs to know of its job."""

from dataclasses import dataclass
from datetime import datetime

from stenopool.job import JobState
from stenopool.models.routing import Routing
from stenopool.options import JobOptions
from stenopool.pipeline.block import Checkpoint
from stenopool.pipeline.step_kinds import STEP_KINDS
from stenopool.pipeline.window import Window
from stenopool.storage.sources import Source

MAX_ATTEMPTS = 5
# No step is preempted this often by chance. The limit ends a step whose crashes leave no record.
MAX_LOST_LEASES = 20
# One lost lease is an ordinary preemption. After two, the step itself may be the cause.
ISOLATE_AFTER_ATTEMPTS = 2


@dataclass(frozen=True)
class JobSnapshot:
    """A snapshot holds a job's fields as they were when one of its steps was claimed."""

    id: str
    name: str
    state: JobState
    model: str
    routing: Routing | None
    source: Source
    options: JobOptions
    language: str | None
    run: int  # The number of retries so far.
    checkpoint: Checkpoint
    stitched_windows: int
    previous_tokens: dict[int, list[int]]  # The latest text of each channel, for a job that wants context.
    trace_context: str | None = None


@dataclass(frozen=True, eq=False)
class Claim:
    step: int
    token: int  # The fencing token grows with each claim of a step, and only the latest one can commit.
    kind: str
    number: int  # This is the window's number or, for a job's other steps, the run.
    attempt: int
    its_window: Window | None
    owner: str  # This is the id of the step's job, batch, webhook, enrolled speaker or watch.
    snapshot: JobSnapshot | None
    claimed_at: datetime
    tenant: str
    lost_leases: int
    model: str  # A window that was handed over has another model than its job.
    ready_at: datetime | None = None  # The step has waited since this time.

    @property
    def job(self) -> JobSnapshot:
        assert self.snapshot, "The step belongs to no job."
        return self.snapshot

    @property
    def window(self) -> Window:
        assert self.its_window, "The step is not of a kind that each window has."
        return self.its_window

    @property
    def must_run_alone(self) -> bool:
        """Say whether the step may be what crashes workers. If it runs alone, a crash harms no other job."""
        return STEP_KINDS[self.kind].may_crash and self.attempt + self.lost_leases > ISOLATE_AFTER_ATTEMPTS
