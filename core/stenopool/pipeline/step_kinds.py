"""This module lists the kinds of step, and is the only place that spells their names.

The queue, the workers and the metrics go by a row's attributes alone. Code that adds a step imports its row.
"""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from stenopool.options import JobOptions
from stenopool.pipeline.passes import passes_of

Role = Literal["prepare", "transcribe", "deliver"]


@dataclass(frozen=True)
class StepKind:
    """A kind of step says who runs a step, with what code, and what its last failure means."""

    name: str
    role: Role
    # Each kind has threads of its own in a worker, so a slow server holds up only steps of its kind.
    # None means that the step runs on an engine, which chooses the number, and has a queue for each model.
    threads: int | Literal["each core"] | None
    # The function that does the work, below `stenopool_worker.steps`. Only a worker with the role imports it.
    handler: str
    _: KW_ONLY
    # `fail_job` ends the job. `hold` sets the step aside, and such a step also outlives the end of its job.
    # A step that is queued after its job has ended is held too, since it cannot fail the job any more.
    # With `retry` the ledger never gives up, and the handler decides when to.
    on_last_failure: Literal["fail_job", "hold", "retry"] = "fail_job"
    belongs_to: Literal["jobs", "batches", "webhooks", "speakers", "watches"] = "jobs"
    # A job has one such step for each window, and the step's number is the window's.
    per_window: bool = False
    # What the step leaves in storage for later steps. The kind pauses while too much of that waits.
    makes: Literal["downloads", "windows"] | None = None
    # The step runs native code, which can crash the process. So a step that keeps failing is run alone.
    may_crash: bool = False
    # The step waits on another server. So a tenant gets only a share of the threads, and the
    # step is ended as soon as its claim is void.
    calls_out: bool = False
    # If this is true of a job's options, the job runs the step after its last window.
    after_transcript: Callable[[JobOptions], object] | None = None
    # The job's transcript is not whole until the step is done.
    publishes: bool = False

    @property
    def uses_engine(self) -> bool:
        return self.threads is None


_TABLE = [
    LIST := StepKind(
        "list", "prepare", 1, "listing:list_batch", on_last_failure="retry", belongs_to="batches"
    ),
    FETCH := StepKind("fetch", "prepare", 32, "fetch:fetch", makes="downloads", calls_out=True),
    PREPARE := StepKind("prepare", "prepare", 2, "prepare:prepare", makes="windows", may_crash=True),
    CONVERT := StepKind("convert", "prepare", 1, "convert:convert", on_last_failure="hold", may_crash=True),
    PEAKS := StepKind("peaks", "prepare", 1, "peaks:make_peaks", on_last_failure="hold", may_crash=True),
    TRANSCRIBE := StepKind(
        "transcribe", "transcribe", None, "transcribe:transcribe", per_window=True, may_crash=True
    ),
    DIARIZE := StepKind(
        "diarize", "prepare", "each core", "speakers.diarize:diarize", per_window=True, may_crash=True
    ),
    ENROL := StepKind(
        "enrol",
        "prepare",
        1,
        "speakers.enrol:enrol",
        on_last_failure="retry",
        belongs_to="speakers",
        may_crash=True,
    ),
    StepKind(
        "finalize",
        "prepare",
        2,
        "finalize:finalize",
        may_crash=True,
        after_transcript=passes_of,
        publishes=True,
    ),
    SILENCE := StepKind(
        "silence",
        "prepare",
        2,
        "redaction.silence:silence",
        may_crash=True,
        after_transcript=lambda o: o.redacts,
    ),
    INSIGHTS := StepKind(
        "insights",
        "deliver",
        8,
        "insights:make_insights",
        on_last_failure="retry",
        calls_out=True,
        after_transcript=lambda o: o.wants_insights,
    ),
    EXPORT := StepKind("export", "deliver", 4, "export:export", after_transcript=lambda o: o.output),
    NOTIFY := StepKind(
        "notify",
        "deliver",
        48,
        "notify:notify",
        on_last_failure="retry",
        belongs_to="webhooks",
        calls_out=True,
    ),
    LOOK := StepKind("look", "deliver", 2, "look:look", on_last_failure="retry", belongs_to="watches"),
    CLEAN := StepKind("clean", "deliver", 2, "clean:clean", on_last_failure="hold"),
]
STEP_KINDS = {kind.name: kind for kind in _TABLE}
WINDOW_KINDS = [kind for kind in _TABLE if kind.per_window]


def kinds_after_transcript(options: JobOptions) -> list[StepKind]:
    """Return the steps that a job runs, in this order, between its last window and its success."""
    return [kind for kind in _TABLE if kind.after_transcript and kind.after_transcript(options)]


def queue_name(kind: str, model: str) -> str:
    """Return the name of the queue that carries the tickets for these steps."""
    return f"stenopool.{kind}.{model}" if STEP_KINDS[kind].uses_engine else f"stenopool.{kind}"
