"""The transcribe step turns an inference batch of windows, from one job or several, into text."""

import time

from stenopool.errors import NotFound, StenopoolError
from stenopool.ledger.queue.claim import Claim, JobSnapshot
from stenopool.ledger.queue.failures import StepFailure
from stenopool.pipeline.results import WindowResult
from stenopool.pipeline.window import SAMPLE_RATE, Window
from stenopool.settings import AUTO
from stenopool_worker.engines.interface import Engine, OutOfMemory, TranscriptionRequest, WindowAudio
from stenopool_worker.recognition.recognizer import recognize
from stenopool_worker.redaction.languages import language_error
from stenopool_worker.stages import timed
from stenopool_worker.steps.context import StepContext
from stenopool_worker.steps.reduced_batch_size import reduce_batch_size
from stenopool_worker.steps.window_audio import delete_blocks, read_audio, storage_threads

_ClaimedAudio = list[tuple[Claim, WindowAudio]]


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
            requests = _requests(context, engine, claimed)
            context.report_progress()
            results = recognize(engine, [request for _, request in requests])
    except OutOfMemory as error:
        reduce_batch_size(context.settings, context.claims[0].job.model, engine, len(claimed))
        failure = StepFailure("out_of_memory", str(error), counted=len(claimed) == 1, backs_off=False)
        context.release(context.claims, failure)
        return
    by_claim = []
    for (claim, _), result in zip(requests, results, strict=True):
        if refusal := _unknown_language_error(claim, result) or _redaction_error(context, claim, result):
            context.fail([claim], refusal)
        else:
            by_claim.append((claim, result))
    with timed("commit"):
        committed = context.retry_on_outage(lambda: context.ledger.commits.add_results(by_claim))
    metrics.add_audio(committed.audio_seconds, started)
    delete_blocks(context.storage, committed.unneeded_blocks)


def _load_audio(context: StepContext, engine: Engine) -> _ClaimedAudio:
    """Read the windows' audio in parallel. A claim whose audio or options are at fault fails alone."""
    reads = [storage_threads.submit(read_audio, context.storage, _window(c)) for c in context.claims]
    claimed = []
    for claim, read in zip(context.claims, reads, strict=True):
        try:
            engine.check_options(claim.job.options)
            claimed.append((claim, read.result()))
        except StenopoolError as error:
            context.fail([claim], error)
    return claimed


def _requests(
    context: StepContext, engine: Engine, claimed: _ClaimedAudio
) -> list[tuple[Claim, TranscriptionRequest]]:
    """Make a request for each window, after detecting the language of each job that has none yet.

    A window gets none if the language sent its job to another model.
    """
    detected: dict[str, tuple[str, str | None]] = {}
    requests = []
    for claim, audio in claimed:
        job, window = claim.job, _window(claim)
        try:
            if job.options.multilingual:
                language = engine.detect_language([audio])
            else:
                if not job.language and job.id not in detected:
                    loaded = {
                        other.number: its_audio for other, its_audio in claimed if other.owner == job.id
                    }
                    detected[job.id] = _detect_job_language(context, engine, job, loaded)
                language, model = (job.language, job.model) if job.language else detected[job.id]
                if model != job.model:
                    continue
                engine.check_options(job.options.model_copy(update={"language": language}))
        except StenopoolError as error:
            context.fail([claim], error)
            continue
        previous = job.previous_tokens.get(window.channel or 0, [])
        needs_times = window.cuts_speech or job.options.needs_finalize
        requests.append((claim, TranscriptionRequest(audio, job.options, language, previous, needs_times)))
    return requests


def _detect_job_language(
    context: StepContext, engine: Engine, job: JobSnapshot, loaded: dict[int, WindowAudio]
) -> tuple[str, str | None]:
    """Detect and record the language from the job's first windows, and return it with the job's model."""
    commits = context.ledger.commits
    if not (first_windows := context.retry_on_outage(lambda: commits.language_windows(job.id))):
        raise NotFound("job_not_found", "The job ended while its windows were being transcribed.")
    try:
        audio = [loaded.get(n) or read_audio(context.storage, w) for n, w in enumerate(first_windows)]
    except NotFound:  # Only the audio of published windows is gone, so the ledger has the language by now.
        audio = list(loaded.values())
    language = engine.detect_language(audio)
    return context.retry_on_outage(lambda: commits.set_language(job.id, language))


def _unknown_language_error(claim: Claim, result: WindowResult) -> StenopoolError | None:
    """Return an error if a model that the user chose met a language that it does not know.

    With `auto` the warning stands instead, since the job's own language is one that its model knows.
    """
    unknown = [warning for warning in result.warnings if warning.code == "unsupported_language"]
    if not unknown or claim.job.options.model == AUTO:
        return None
    seconds = _window(claim).start / SAMPLE_RATE + unknown[0].start
    message = (
        f"The model {claim.job.model} does not know the language that is spoken at {seconds:.0f} s. "
        "Use a Whisper model like small, with multilingual if the language changes."
    )
    return StenopoolError("unsupported_option", message, "model")


def _redaction_error(context: StepContext, claim: Claim, result: WindowResult) -> StenopoolError | None:
    """Judge by the words, so that noise that is taken for another language fails no job."""
    errors = (
        language_error(claim.job.options, phrase.language, context.settings) for phrase in result.phrases
    )
    return next(filter(None, errors), None) if claim.job.options.redact else None


def _window(claim: Claim) -> Window:
    assert claim.window
    return claim.window
