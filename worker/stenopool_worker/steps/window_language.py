"""This module settles each job's likeliest language, and finds a model for speech in another."""

from contextlib import suppress

from stenopool.errors import NotFound, StenopoolError
from stenopool.ledger.queue.claim import Claim, JobSnapshot
from stenopool.models.families import capabilities_of
from stenopool.pipeline.passes import passes_of
from stenopool.pipeline.results import WindowResult
from stenopool.settings import AUTO
from stenopool_worker.engines.interface import Engine, MultilingualEngine, TranscriptionRequest, WindowAudio
from stenopool_worker.recognition.languages import allowed_languages, is_short_clip, likeliest_language
from stenopool_worker.steps.context import StepContext
from stenopool_worker.steps.window_audio import read_audio


def requests_for(
    context: StepContext, engine: Engine, claimed: dict[Claim, WindowAudio]
) -> dict[Claim, TranscriptionRequest]:
    """Make a request for each window, after detecting the language of each job that has none yet.

    A window gets no request if that has sent its job to another model.
    """
    settled: dict[str, str | None] = {}
    requests = {}
    for claim, audio in claimed.items():
        job, window = claim.job, claim.window
        with context.failing_alone(claim):
            if job.options.multilingual:
                settled[job.id] = _detect(engine, job, [audio])
            elif job.id not in settled:
                loaded = {
                    other.number: its_audio for other, its_audio in claimed.items() if other.owner == job.id
                }
                settled[job.id] = job.language or _settle(context, engine, job, loaded)
            if language := settled[job.id]:
                engine.check_options(job.options.model_copy(update={"language": language, "languages": ()}))
                previous = job.previous_tokens.get(window.channel or 0, [])
                needs_times = window.cuts_speech or bool(passes_of(job.options))
                requests[claim] = TranscriptionRequest(audio, job.options, language, previous, needs_times)
    return requests


def model_to_take_over(claim: Claim, result: WindowResult) -> str | None:
    """Return a model on offer for speech that this one left out or misspelt. A window is handed over once."""
    misspelt = capabilities_of(claim.model).misspelt_languages & {
        phrase.language for phrase in result.phrases
    }
    models = (_model_for(claim.job, language) for language in [*result.unread_languages, *sorted(misspelt)])
    return (
        next((m for m in models if m and m != claim.model), None) if claim.model == claim.job.model else None
    )


def _settle(
    context: StepContext, engine: Engine, job: JobSnapshot, loaded: dict[int, WindowAudio]
) -> str | None:
    """Record the language of the job's first windows, and return it unless the job has moved away."""
    commits = context.ledger.commits
    if not (first_windows := context.retry_on_outage(lambda: commits.language_windows(job.id))):
        raise NotFound("job_not_found", "The job ended while its windows were being transcribed.")
    try:
        audio = [loaded.get(n) or read_audio(context.storage, w) for n, w in enumerate(first_windows)]
    except NotFound:  # Only the audio of published windows is gone, so the ledger has the language by now.
        audio = list(loaded.values())
    # A short clip's language is judged by the text of the best model, so no other may vote on it.
    is_elsewhere = job.options.model == AUTO and is_short_clip(audio) and _model_for(job, None) != job.model
    vote = None if is_elsewhere else _detect(engine, job, audio)
    language, model = context.retry_on_outage(lambda: commits.set_language(job.id, vote))
    return language if model == job.model else None


def _detect(engine: Engine, job: JobSnapshot, windows: list[WindowAudio]) -> str:
    """Return the likeliest language. Unless the job can move to a model for it, this model must know it."""
    if job.options.only_language or not isinstance(engine, MultilingualEngine):
        return job.options.only_language or engine.detect_language(windows)
    allowed = allowed_languages(job.options)
    language = likeliest_language(engine, windows, allowed)
    can_move = job.options.model == AUTO and not job.options.multilingual and _model_for(job, language)
    if can_move or language in engine.languages:
        return language
    return likeliest_language(engine, windows, (allowed & engine.languages) or engine.languages)


def _model_for(job: JobSnapshot, language: str | None) -> str | None:
    with suppress(StenopoolError):
        return job.routing.choose(job.options, language) if job.routing else None
    return None
