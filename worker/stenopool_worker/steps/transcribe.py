"""The transcribe step turns an inference batch of windows, from one job or several, into text."""

import time

from stenopool.ledger.queue.claim import Claim
from stenopool.ledger.queue.failures import StepFailure
from stenopool_worker.engines.interface import Engine, OutOfMemory, WindowAudio
from stenopool_worker.recognition.recognizer import recognize
from stenopool_worker.stages import timed
from stenopool_worker.steps.context import StepContext
from stenopool_worker.steps.reduced_batch_size import reduce_batch_size
from stenopool_worker.steps.window_audio import delete_blocks, read_audio, storage_threads
from stenopool_worker.steps.window_language import check_language, requests_for


def transcribe(context: StepContext) -> None:
    engine, metrics, started = context.engine, context.engine_metrics, time.monotonic()
    assert engine and metrics
    with timed("fetch"):
        claimed = _load_audio(context, engine)
    if not claimed:
        return
    try:
        with metrics.measure_busy(fill=len(claimed) / engine.inference_batch_size), timed("words"):
            engine.encode([audio for _, audio in claimed])
            requests = requests_for(context, engine, claimed)
            context.report_progress()
            results = recognize(engine, [request for _, request in requests])
    except OutOfMemory as error:
        reduce_batch_size(context.settings, context.claims[0].job.model, engine, len(claimed))
        failure = StepFailure("out_of_memory", str(error), counted=len(claimed) == 1, backs_off=False)
        context.release(context.claims, failure)
        return
    by_claim = []
    for (claim, _), result in zip(requests, results, strict=True):
        with context.failing_alone(claim):
            check_language(context, claim, result)
            by_claim.append((claim, result))
    with timed("commit"):
        committed = context.retry_on_outage(lambda: context.ledger.commits.add_results(by_claim))
    metrics.add_audio(committed.audio_seconds, started)
    delete_blocks(context.storage, committed.unneeded_blocks)


def _load_audio(context: StepContext, engine: Engine) -> list[tuple[Claim, WindowAudio]]:
    """Read the windows' audio in parallel. A claim whose audio or options are at fault fails alone."""
    reads = [storage_threads.submit(read_audio, context.storage, c.window) for c in context.claims]
    claimed = []
    for claim, read in zip(context.claims, reads, strict=True):
        with context.failing_alone(claim):
            engine.check_options(claim.job.options)
            claimed.append((claim, read.result()))
    return claimed
