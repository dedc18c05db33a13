"""This module reads a job's voice samples, from the ledger or from S3, and makes their voiceprints."""

from pathlib import PurePosixPath

from stenopool.errors import StenopoolError, Unavailable
from stenopool.storage.sources import Source, SourceReader, pin_version, range_reader
from stenopool_worker.audio.media_file import MediaFile
from stenopool_worker.speakers.models import load_diarizer
from stenopool_worker.speakers.samples import invalid_sample, voiceprint_of_sample
from stenopool_worker.speakers.voiceprints import Voiceprints
from stenopool_worker.steps.context import StepContext


def known_voiceprints(context: StepContext) -> dict[str, Voiceprints]:
    job, voiceprints = context.claim.job, {}
    stored = context.ledger.finalizing.voice_samples(job) if job.options.known_speakers else {}
    for name, reference in job.options.known_speakers.items():
        file = in_memory(stored[reference]) if reference in stored else sample_in_s3(context, name, reference)
        voiceprints[name] = voiceprint_of_sample(load_diarizer(context.settings), name, file)
        context.report_progress()
    return voiceprints


def in_memory(audio: bytes) -> MediaFile:
    return MediaFile(
        SourceReader(lambda offset, size: audio[offset : offset + size], len(audio)), len(audio), ""
    )


def sample_in_s3(context: StepContext, name: str, url: str) -> MediaFile:
    if not url.startswith("s3://"):
        raise invalid_sample(name, "It is only the hash of an earlier job's sample. Send the sample itself.")
    try:
        source = pin_version(Source(url))
    except Unavailable:
        raise
    except StenopoolError as error:
        raise invalid_sample(name, error.message) from None
    fetch, size = range_reader(source, context.claim.owner, context.storage), source.size or 0
    return MediaFile(SourceReader(fetch, size), size, PurePosixPath(url).suffix)
