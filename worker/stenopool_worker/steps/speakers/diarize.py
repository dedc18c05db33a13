"""The diarize step finds who speaks when in one window, and stores an embedding of each utterance."""

from stenopool.pipeline.voices import WindowVoices
from stenopool.pipeline.window import SAMPLE_RATE
from stenopool_worker.audio.speech import with_one_gain
from stenopool_worker.speakers.models import load_diarizer
from stenopool_worker.steps.context import StepContext
from stenopool_worker.steps.speakers.known_speakers import known_voiceprints
from stenopool_worker.steps.window_audio import delete_blocks, read_audio


def diarize(context: StepContext) -> None:
    claim, window = context.claim, context.claim.window
    if claim.number == 0:  # A bad sample should fail the job now, and not after hours of work.
        known_voiceprints(context)
    audio = with_one_gain(read_audio(context.storage, window).audio, window.speech, window.gains)
    utterances = load_diarizer(context.settings)(audio, window.speech, window.start / SAMPLE_RATE)
    found = WindowVoices(claim.number, window.channel, utterances)
    committed = context.retry_on_outage(lambda: context.ledger.commits.add_voices(claim, found))
    delete_blocks(context.storage, committed.unneeded_blocks)
