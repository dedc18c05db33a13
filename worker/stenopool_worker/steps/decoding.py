"""This module opens a job's source for decoding, in the same way for every step that needs its audio."""

from pathlib import PurePosixPath

from stenopool.ledger.queue.claim import JobSnapshot
from stenopool.network.s3_urls import check_s3_url
from stenopool.options import JobOptions
from stenopool.pipeline.window import samples
from stenopool.storage.sources import Source, check_size, range_reader
from stenopool_worker.audio.parts import WHOLE, Part
from stenopool_worker.audio.recording import RecordingDecoder
from stenopool_worker.steps.context import StepContext
from stenopool_worker.steps.source_to_decode import SourceToDecode


def part_of(options: JobOptions) -> Part:
    return Part(samples(options.start), WHOLE.stop if options.end is None else samples(options.end))


def open_decoder(
    context: StepContext, job: JobSnapshot, source: Source, part: Part = WHOLE, *, mix: bool
) -> RecordingDecoder:
    return to_decode(context, job, source, part, mix=mix).decoder(
        range_reader(source, job.id, context.storage)
    )


def to_decode(
    context: StepContext, job: JobSnapshot, source: Source, part: Part, *, mix: bool
) -> SourceToDecode:
    if source.url.startswith("s3://"):  # A listing may find keys that the API would refuse.
        check_s3_url(source.url, "source")
    size, settings = source.size or 0, context.settings
    check_size(size, settings.max_source_bytes)
    # Audio that was decoded with no record of its tracks came from the default track, whatever its language.
    language = None if job.checkpoint.decoded else job.options.language
    suffix, tracks = PurePosixPath(job.name).suffix, job.checkpoint.tracks
    return SourceToDecode(
        size, suffix, tracks, job.options.track, language, part, mix, settings.max_duration_hours
    )
