"""The transcribe step turns an inference batch of windows, from one job or several, into text."""

import time
from functools import partial

from stenopool.ledger.jobs.commits import CommitResult
from stenopool.ledger.queue.claim import Claim
from stenopool.ledger.queue.failures import StepFailure
from stenopool.pipeline.results import WindowResult
from stenopool_worker.engines.interface import Engine, OutOfMemory, WindowAudio
from stenopool_worker.recognition.recognizer import recognize
from stenopool_worker.stages import timed
from stenopool_worker.steps.context import StepContext
from stenopool_worker.steps.finalize import passes_for
from stenopool_worker.steps.reduced_batch_size import reduce_batch_size
from stenopool_worker.steps.window_audio import delete_blocks, read_audio, storage_threads
from stenopool_worker.steps.window_language import model_to_take_over, requests_for


def transcribe(context: StepContext) -> None:
    engine, metrics, started = context.engine, context.engine_metrics, time.monotonic()
    assert engine and metrics
    with timed("fetch"):
        claimed = _load_audio(context, engine)
    if not claimed:
        return
    try:
        with metrics.measure_busy(fill=len(claimed) / engine.inference_batch_size), timed("words"):
            engine.encode(list(claimed.values()))
            requests = requests_for(context, engine, claimed)
            context.report_progress()
            results = dict(zip(requests, recognize(engine, list(requests.values())), strict=True))
    except OutOfMemory as error:
        reduce_batch_size(context.settings, context.claims[0].model, engine, len(claimed))
        failure = StepFailure("out_of_memory", str(error), counted=len(claimed) == 1, backs_off=False)
        context.release(context.claims, failure)
        return
    with timed("commit"):
        committed = _commit(context, results)
    metrics.add_audio(committed.audio_seconds, started)
    delete_blocks(context.storage, committed.unneeded_blocks)


def _commit(context: StepContext, results: dict[Claim, WindowResult]) -> CommitResult:
    """Commit the results, but hand each window that needs another model over to that one."""
    commits, finished = context.ledger.commits, []
    for claim, result in results.items():
        if model := model_to_take_over(claim, result):
            context.retry_on_outage(partial(commits.hand_over, claim, model))
        else:
            finished.append((claim, result))
    return context.retry_on_outage(partial(commits.add_results, finished))


def _load_audio(context: StepContext, engine: Engine) -> dict[Claim, WindowAudio]:
    """Read the windows' audio in parallel. A claim whose audio or options are at fault fails alone."""
    reads = [storage_threads.submit(read_audio, context.storage, c.window) for c in context.claims]
    claimed = {}
    for claim, read in zip(context.claims, reads, strict=True):
        with context.failing_alone(claim):
            claim.job.options.check_nothing_is_hidden()
            engine.check_options(claim.job.options)
            for each in passes_for(claim.job.options, context.settings):
                each.check_language(claim.job.options.only_language)
            claimed[claim] = read.result()
    return claimed
