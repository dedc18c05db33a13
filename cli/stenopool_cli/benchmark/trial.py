"""This module times a worker on windows that are ready, from the first claim to the last commit."""

import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import accumulate, cycle, islice

import psutil

from stenopool.errors import StenopoolError
from stenopool.ids import new_id
from stenopool.ledger import Ledger
from stenopool.ledger.jobs.lifecycle import JobSubmission
from stenopool.options import JobOptions
from stenopool.pipeline.block import Block, ChannelCursor, Checkpoint
from stenopool.pipeline.step_kinds import PREPARE
from stenopool.pipeline.tickets import LocalTickets
from stenopool.pipeline.window import BYTES_PER_SAMPLE, SAMPLE_RATE, Window
from stenopool.settings import Settings
from stenopool.storage import Storage, open_storage
from stenopool.storage.keys import work_folder
from stenopool.storage.sources import Source
from stenopool_cli.benchmark.workload import StoredWindow
from stenopool_migrations import migrate
from stenopool_worker.engines.cuda.driver import Card
from stenopool_worker.engines.cuda.monitor import monitor_card
from stenopool_worker.engines.interface import Engine
from stenopool_worker.runtime.thread_driver import run_workers_on_threads
from stenopool_worker.stages import take_stage_seconds

_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Trial:
    batch_size: int
    windows: int
    seconds: float
    speed: float  # Seconds of the windows' audio transcribed in a second.
    peak_bytes: int
    gpu_busy: float | None
    gpu_idle: float | None  # The share of the time in which the card waited for the host.
    gpu_peak_bytes: int | None
    out_of_memory: bool  # The worker ran out of memory, and went on with smaller inference batches.
    stage_shares: dict[str, float]


def run_trial(
    settings: Settings,
    engine: Engine,
    stored: Sequence[StoredWindow],
    language: str,
    count: int,
    card: Card | None = None,
) -> Trial:
    """Transcribe `count` windows as one job, in a ledger and a storage that hold nothing else."""
    model, size = settings.models[0], engine.inference_batch_size
    tickets, process = LocalTickets(), psutil.Process()
    with closing(Ledger(settings, tickets)) as ledger:
        migrate(ledger.database)
        storage = open_storage(settings)
        job_id, audio_seconds = _add_prepared_job(ledger, storage, model, language, stored, count)
        take_stage_seconds()
        peak, engines = 0, {model: engine}
        with (
            monitor_card(card) as use,
            run_workers_on_threads(settings, ledger, storage, tickets, engines, ["transcribe"]) as (worker,),
        ):
            started = time.perf_counter()
            while ledger.job_queries.progress() and not worker.must_stop.wait(_POLL_SECONDS):
                peak = max(peak, process.memory_info().rss)
            seconds = time.perf_counter() - started
        if (job := ledger.job_queries.job(job_id)).state != "succeeded":
            cause = job.error.message if job.error else ledger.job_queries.attempts(job_id, 1)[0].message
            raise StenopoolError("benchmark_failed", f"With inference batches of {size}: {cause}")
    stages = take_stage_seconds()
    shares = {str(stage): round(spent / sum(stages.values()), 3) for stage, spent in stages.items()}
    reduced = engine.inference_batch_size < size
    speed = round(audio_seconds / seconds, 1)
    idle = None if use.busy_share is None else round(1 - use.busy_share, 3)
    return Trial(
        size, count, round(seconds, 2), speed, peak, use.busy_share, idle, use.peak_bytes, reduced, shares
    )


def _add_prepared_job(
    ledger: Ledger, storage: Storage, model: str, language: str, stored: Sequence[StoredWindow], count: int
) -> tuple[str, float]:
    """Add a job that repeats the stored windows end to end, and return its id and its seconds of audio."""
    job_id, source = new_id("job"), Source("benchmark", 10**9)
    ledger.jobs.submit(JobSubmission(job_id, "benchmark", source, model, JobOptions(language=language)))
    key = f"{work_folder(job_id, 0)}0.pcm"
    with storage.writer(key) as write:
        write(b"".join(window.pcm for window in stored))
    offsets = accumulate((len(window.pcm) for window in stored), initial=0)
    windows, end = [], 0
    for window, offset in islice(cycle(zip(stored, offsets, strict=False)), count):
        start, end = end, end + len(window.pcm) // BYTES_PER_SAMPLE
        windows.append(Window(start, end, window.speech, next_start=end, block=key, offset=offset))
    (claim,) = ledger.leases.claim(PREPARE.name, None, "benchmark")
    ledger.commits.start_job(claim)
    checkpoint = Checkpoint(count, end, [ChannelCursor(end, end)])
    ledger.commits.add_block(claim, Block(windows, [], checkpoint, last=True, expected=end), source)
    return job_id, end / SAMPLE_RATE
