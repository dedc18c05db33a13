"""The finalize step does what needs the whole recording, and then publishes the job's segments."""

from functools import partial

from stenopool_worker.speakers.labels import SpeakerLabels
from stenopool_worker.speakers.recording import name_known_voices, voices_of_recording
from stenopool_worker.steps.context import StepContext
from stenopool_worker.steps.known_speakers import known_voiceprints


def finalize(context: StepContext) -> None:
    claim, job, finalizing = context.claim, context.claim.job, context.ledger.finalizing
    voices = voices_of_recording(list(finalizing.voices(job.id)), *job.options.speaker_range)
    context.report_progress()
    name_known_voices(voices, known_voiceprints(context))
    labels = SpeakerLabels(voices, finalizing.phrases(job.id), job.options)
    for last, page in finalizing.unpublished_pages(job.id):
        labelled = [entry for phrase in page for entry in labels(phrase)]
        if not context.retry_on_outage(partial(finalizing.publish, claim, last, labelled)):
            return
    context.retry_on_outage(lambda: finalizing.finish(claim, labels.speakers, labels.warnings))
