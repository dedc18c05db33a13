"""This module lists the kinds of step. The ledger, the workers and the metrics all read this one table."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from stenopool.options import JobOptions

Role = Literal["prepare", "transcribe", "deliver"]


@dataclass(frozen=True)
class StepKind:
    """A kind of step says who runs a step, with what code, and what its last failure means."""

    name: str
    role: Role
    # Each kind has threads of its own in a worker, so a slow server holds up only steps of its kind.
    # None means that the step runs on an engine, which chooses the number, and has a queue for each model.
    threads: int | Literal["each core"] | None
    # The function that does the work. Only a worker that has the role imports it.
    handler: str
    _: KW_ONLY
    # `fail_job` ends the job. `hold` sets the step aside, and such a step also outlives the end of its job.
    # A step that is queued after its job has ended is held too, since it cannot fail the job any more.
    # With `retry` the ledger never gives up, and the handler decides when to.
    on_last_failure: Literal["fail_job", "hold", "retry"] = "fail_job"
    belongs_to: Literal["jobs", "batches", "webhooks"] = "jobs"
    # Native code can crash the process, so a step that keeps failing is run alone.
    may_crash: bool = False
    # The step waits on a server that a tenant names. So a tenant gets only a share of the threads, and the
    # step is ended as soon as its claim is void.
    calls_out: bool = False
    # If this is true of a job's options, the job runs this step once its transcript is complete.
    after_transcript: Callable[[JobOptions], bool] | None = None

    @property
    def uses_engine(self) -> bool:
        return self.threads is None


_STEPS = "stenopool_worker.steps"
_TABLE = [
    StepKind(
        "list", "prepare", 1, f"{_STEPS}.listing:list_batch", on_last_failure="retry", belongs_to="batches"
    ),
    StepKind("fetch", "prepare", 32, f"{_STEPS}.fetch:fetch", calls_out=True),
    StepKind("prepare", "prepare", 2, f"{_STEPS}.prepare:prepare", may_crash=True),
    StepKind("convert", "prepare", 1, f"{_STEPS}.convert:convert", on_last_failure="hold", may_crash=True),
    StepKind("transcribe", "transcribe", None, f"{_STEPS}.transcribe:transcribe", may_crash=True),
    StepKind("diarize", "prepare", "each core", f"{_STEPS}.diarize:diarize", may_crash=True),
    StepKind(
        "finalize",
        "prepare",
        2,
        f"{_STEPS}.finalize:finalize",
        may_crash=True,
        after_transcript=lambda o: o.needs_finalize,
    ),
    StepKind(
        "silence",
        "prepare",
        2,
        f"{_STEPS}.silence:silence",
        may_crash=True,
        after_transcript=lambda o: o.redacts,
    ),
    StepKind("export", "deliver", 4, f"{_STEPS}.export:export", after_transcript=lambda o: bool(o.output)),
    StepKind(
        "notify",
        "deliver",
        48,
        f"{_STEPS}.notify:notify",
        on_last_failure="retry",
        belongs_to="webhooks",
        calls_out=True,
    ),
    StepKind("clean", "deliver", 2, f"{_STEPS}.clean:clean", on_last_failure="hold"),
]
STEP_KINDS = {kind.name: kind for kind in _TABLE}


def kinds_after_transcript(options: JobOptions) -> list[StepKind]:
    """Return the steps that a job runs, in this order, between its last window and its success."""
    return [kind for kind in _TABLE if kind.after_transcript and kind.after_transcript(options)]


def queue_name(kind: str, model: str) -> str:
    """Return the name of the queue that carries the tickets for these steps."""
    return f"stenopool.{kind}.{model}" if STEP_KINDS[kind].uses_engine else f"stenopool.{kind}"
