"""This module opens a job's source for decoding, in the same way for every step that needs its audio."""

from pathlib import PurePosixPath

from stenopool.ledger.queue.claim import JobSnapshot
from stenopool.network.s3_urls import check_s3_url
from stenopool.options import JobOptions
from stenopool.pipeline.window import samples
from stenopool.segments import Track
from stenopool.storage.sources import Source, SourceReader, check_size, range_reader
from stenopool_worker.audio.media_file import ByteRange, MediaFile, open_container
from stenopool_worker.audio.parts import WHOLE, Part
from stenopool_worker.audio.recording import RecordingDecoder
from stenopool_worker.audio.tracks import choose_tracks
from stenopool_worker.steps.context import StepContext


def part_of(options: JobOptions) -> Part:
    return Part(samples(options.start), WHOLE.stop if options.end is None else samples(options.end))


def open_decoder(
    context: StepContext, job: JobSnapshot, source: Source, part: Part = WHOLE, *, mix: bool
) -> RecordingDecoder:
    if source.url.startswith("s3://"):  # A listing may find keys that the API would refuse.
        check_s3_url(source.url, "source")
    size = source.size or 0
    check_size(size, context.settings.max_source_bytes)
    suffix = PurePosixPath(job.name).suffix
    fetch = range_reader(source, job.id, context.storage)
    file = MediaFile(SourceReader(fetch, size), size, suffix)
    tracks = job.checkpoint.tracks or _choose_tracks(file, job)
    return RecordingDecoder(file, tracks, part, mix=mix, max_hours=context.settings.max_duration_hours)


def _choose_tracks(file: MediaFile, job: JobSnapshot) -> list[Track]:
    # Audio that was decoded with no record of its tracks came from the default track, whatever its language.
    language = None if job.checkpoint.decoded else job.options.language
    with open_container(ByteRange(file)) as container:
        return choose_tracks(container, job.options.track, language)
