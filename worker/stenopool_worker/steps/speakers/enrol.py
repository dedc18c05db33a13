"""The enrol step embeds a voice for the library, from samples or from a job's recording."""

from functools import partial

from stenopool.errors import NotFound, StenopoolError, Unavailable
from stenopool.job import Failure
from stenopool.ledger.jobs.playback import RedactedRecording
from stenopool.ledger.queue.claim import MAX_ATTEMPTS, JobSnapshot
from stenopool.parsing.speakers import inline_audio
from stenopool.pipeline.enrolment import LibraryEntry
from stenopool.storage.sources import SourceReader, pin_version
from stenopool.storage.wav import redacted_wav
from stenopool_worker.audio.media_file import MediaFile
from stenopool_worker.speakers.enrolment import OpenPart, entry_of_excerpts, entry_of_samples
from stenopool_worker.speakers.samples import invalid_sample, open_recording
from stenopool_worker.steps.context import StepContext
from stenopool_worker.steps.decoding import open_decoder
from stenopool_worker.steps.speakers.known_speakers import in_memory, sample_in_s3


def enrol(context: StepContext) -> None:
    library, claim = context.ledger.library, context.claim
    try:
        ending = partial(library.enrol, claim, *_entry(context))
    except Unavailable:
        raise
    except StenopoolError as error:
        ending = partial(library.fail, claim, Failure(error.code, error.message))
    context.retry_on_outage(ending)


def _entry(context: StepContext) -> tuple[LibraryEntry, float]:
    name, source, job = context.ledger.library.source(context.claim)
    if context.claim.attempt > MAX_ATTEMPTS:
        raise invalid_sample(name, f"A worker failed on it {MAX_ATTEMPTS} times.")
    if source.samples:
        files = [
            in_memory(audio) if (audio := inline_audio(sample)) else sample_in_s3(context, name, sample)
            for sample in source.samples
        ]
        return entry_of_samples(context.settings, name, files)
    if not job:
        raise NotFound("job_not_found", "The job was deleted before the voice was enrolled.")
    return entry_of_excerpts(context.settings, name, source.excerpts, _opener(context, job))


def _opener(context: StepContext, job: JobSnapshot) -> OpenPart:
    """A redacted job's original may be gone, and is never read again in any case."""
    recording = context.ledger.playback.recording(job.id)
    if not isinstance(recording, RedactedRecording):
        return lambda part, mix: open_decoder(context, job, pin_version(job.source), part, mix=mix)
    if not recording.audio:
        raise StenopoolError("audio_not_ready", "The job's audio is being redacted. Try again shortly.")
    wav = redacted_wav(context.storage, job.id, recording.audio)
    return partial(open_recording, MediaFile(SourceReader(wav.read, wav.size), wav.size, ".wav"))
