"""The finalize step does what needs the whole recording, and then publishes the job's segments."""

from functools import partial

from stenopool.pipeline.results import Phrase
from stenopool_worker.redaction.entity_model import load_entity_tagger
from stenopool_worker.redaction.redactor import Redactor
from stenopool_worker.speakers.labels import SpeakerLabels
from stenopool_worker.speakers.recording import name_known_voices, voices_of_recording
from stenopool_worker.steps.context import StepContext
from stenopool_worker.steps.known_speakers import known_voiceprints


def finalize(context: StepContext) -> None:
    claim, job, finalizing = context.claim, context.claim.job, context.ledger.finalizing
    labels = _speaker_labels(context) if job.options.diarizes else None
    redactor = _redactor(context) if job.options.redacts else None
    if redactor:
        context.retry_on_outage(partial(finalizing.add_redactions, claim, redactor.spans))
    for last, page in finalizing.unpublished_pages(job.id):
        parts: list[tuple[Phrase, str | None]] = [
            (redactor(part) if redactor else part, speaker)
            for phrase in page
            for part, speaker in (labels(phrase) if labels else [(phrase, None)])
        ]
        if not context.retry_on_outage(partial(finalizing.publish, claim, last, parts)):
            return
    speakers, warnings = (labels.speakers, labels.warnings) if labels else ([], [])
    context.retry_on_outage(lambda: finalizing.finish(claim, speakers, warnings))


def _speaker_labels(context: StepContext) -> SpeakerLabels:
    job, finalizing = context.claim.job, context.ledger.finalizing
    voices = voices_of_recording(list(finalizing.voices(job.id)), *job.options.speaker_range)
    context.report_progress()
    name_known_voices(voices, known_voiceprints(context))
    return SpeakerLabels(voices, finalizing.phrases(job.id), job.options)


def _redactor(context: StepContext) -> Redactor:
    job, finalizing = context.claim.job, context.ledger.finalizing
    tagger = load_entity_tagger(context.settings) if "name" in job.options.redact else None
    terms = finalizing.redact_terms(job)
    return Redactor(finalizing.phrases(job.id), job.options, terms, tagger, context.report_progress)
