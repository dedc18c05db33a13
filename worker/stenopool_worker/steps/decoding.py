"""This module opens a job's source for decoding, in the same way for every step that needs its audio."""

from pathlib import PurePosixPath

from stenopool.ledger.queue.claim import JobSnapshot
from stenopool.network.s3_urls import check_s3_url
from stenopool.storage.sources import Source, SourceReader, check_size, range_reader
from stenopool_worker.audio.decode import Decoder
from stenopool_worker.steps.context import StepContext


def open_decoder(context: StepContext, job: JobSnapshot, source: Source, *, separate: bool) -> Decoder:
    if source.url.startswith("s3://"):  # A listing may find keys that the API would refuse.
        check_s3_url(source.url, "source")
    size, suffix = source.size or 0, PurePosixPath(job.name).suffix
    check_size(size, context.settings.max_source_bytes)
    file = SourceReader(range_reader(source, job.id, context.storage), size)
    return Decoder(file, size, suffix, separate=separate, max_hours=context.settings.max_duration_hours)
