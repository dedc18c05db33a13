"""This module settles the language of each claimed window, and refuses speech that its job cannot serve."""

from stenopool.errors import NotFound, StenopoolError
from stenopool.ledger.queue.claim import Claim, JobSnapshot
from stenopool.pipeline.passes import passes_of
from stenopool.pipeline.results import WindowResult
from stenopool.pipeline.window import SAMPLE_RATE
from stenopool.settings import AUTO
from stenopool_worker.engines.interface import Engine, TranscriptionRequest, WindowAudio
from stenopool_worker.steps.context import StepContext
from stenopool_worker.steps.finalize import passes_for
from stenopool_worker.steps.window_audio import read_audio


def requests_for(
    context: StepContext, engine: Engine, claimed: list[tuple[Claim, WindowAudio]]
) -> list[tuple[Claim, TranscriptionRequest]]:
    """Make a request for each window, after detecting the language of each job that has none yet.

    A window gets none if the language sent its job to another model.
    """
    detected: dict[str, tuple[str, str | None]] = {}
    requests = []
    for claim, audio in claimed:
        job, window = claim.job, claim.window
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
        needs_times = window.cuts_speech or bool(passes_of(job.options))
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


def check_language(context: StepContext, claim: Claim, result: WindowResult) -> None:
    """Raise StenopoolError if a model that the user chose, or one of the job's passes, lacks the language.

    With `auto` the model's warning stands instead, since the job's own language is one that its model knows.
    """
    unknown = [warning for warning in result.warnings if warning.code == "unsupported_language"]
    if unknown and claim.job.options.model != AUTO:
        seconds = claim.window.start / SAMPLE_RATE + unknown[0].start
        message = (
            f"The model {claim.job.model} does not know the language that is spoken at {seconds:.0f} s. "
            "Use a Whisper model like small, with multilingual if the language changes."
        )
        raise StenopoolError("unsupported_option", message, "model")
    for each in passes_for(claim.job.options, context.settings):
        for phrase in result.phrases:  # Noise that is taken for another language has no phrase.
            each.check_language(phrase.language)
