"""Prepare: decode a recording's next block, store its speech, and add its windows."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import PurePosixPath

from stenopool.ledger.queue.claim import Claim, JobSnapshot
from stenopool.network.addresses import is_web_url
from stenopool.network.s3_urls import check_s3_url
from stenopool.pipeline.block import Block
from stenopool.pipeline.window import Window, samples
from stenopool.storage import work_folder
from stenopool.storage.sources import Source, SourceReader, check_size, pin_version, range_reader
from stenopool_worker.audio.blocks import Cut, Recording
from stenopool_worker.audio.decode import Decoder
from stenopool_worker.steps.context import StepContext

_MAX_OPEN_RECORDINGS = 32


class Prepare:
    """Each claim does one block, so recordings take turns.

    Seeking is not exact in many formats, so a recording stays open between its blocks. Whoever finds it
    closed decodes from the start, which is quick since no speech is sought on the way.
    """

    def __init__(self) -> None:
        self._open: dict[str, Recording] = {}
        self._lock = threading.Lock()
        # malloc keeps freed memory for each thread, so blocks stay off the driver's many threads.
        self._cutters = ThreadPoolExecutor(thread_name_prefix="block")

    def __call__(self, context: StepContext, claims: list[Claim]) -> None:
        (claim,) = claims
        job, ledger = claim.job, context.ledger
        if not job.checkpoint.decoded:
            context.retry_on_outage(lambda: ledger.commits.start(claim))
        source = pin_version(job.source)
        recording = self._resume(job) or _open(context, job, source)
        cut = self._cutters.submit(recording.next_block, job.checkpoint, context.alive).result()
        block = _block(context, job, cut, recording.decoder)
        self._put_aside(job, recording, cut)
        committed = context.retry_on_outage(lambda: ledger.commits.add_block(claim, block, source))
        if committed.accepted:
            context.tickets.send("transcribe", job.model)
            if is_web_url(source.url):
                context.tickets.send("fetch")  # There is room for the next download.
        elif ledger.jobs.live_runs([job.id]).get(job.id) != job.run:
            # The job was cleaned up, perhaps before this block was stored.
            context.storage.delete_folder(work_folder(job.id, job.run))

    def _resume(self, job: JobSnapshot) -> Recording | None:
        with self._lock:
            recording = self._open.pop(job.id, None)
        return recording if recording and recording.can_resume(job.checkpoint) else None

    def _put_aside(self, job: JobSnapshot, recording: Recording, cut: Cut) -> None:
        if cut.last:
            recording.decoder.close()
            return
        with self._lock:
            self._open[job.id] = recording
            if len(self._open) > _MAX_OPEN_RECORDINGS:
                self._open.pop(next(iter(self._open))).decoder.close()


def open_decoder(context: StepContext, job: JobSnapshot, source: Source, *, separate: bool) -> Decoder:
    if source.url.startswith("s3://"):  # A listing may find keys that the API would refuse.
        check_s3_url(source.url, "source")
    size, suffix = source.size or 0, PurePosixPath(job.name).suffix
    check_size(size, context.settings.max_source_bytes)
    file = SourceReader(range_reader(source, job.id, context.storage), size)
    return Decoder(file, size, suffix, separate=separate, max_hours=context.settings.max_duration_hours)


def _open(context: StepContext, job: JobSnapshot, source: Source) -> Recording:
    separate = job.options.channels == "separate"
    decoder = open_decoder(context, job, source, separate=separate)
    return Recording(decoder, separate=separate, stretches=job.options.multilingual)


def _block(context: StepContext, job: JobSnapshot, cut: Cut, decoder: Decoder) -> Block:
    decoded = cut.checkpoint.decoded
    expected = decoded if cut.last else max(decoded, samples(decoder.expected_seconds()))
    return Block(_stored(context, job, cut), list(decoder.warnings), cut.checkpoint, cut.last, expected)


def _stored(context: StepContext, job: JobSnapshot, cut: Cut) -> list[Window]:
    """The windows with the address of their audio. A stale worker could only store the same bytes again."""
    key = f"{work_folder(job.id, job.run)}{job.checkpoint.windows}.pcm"
    if cut.windows and cut.checkpoint.windows > job.stitched:  # A retry passes over what is published.
        with context.storage.writer(key) as write:
            write(b"".join(cut.pcm))
    windows, offset = [], 0
    for window, pcm in zip(cut.windows, cut.pcm, strict=True):
        windows.append(replace(window, block=key, offset=offset, ends_block=window is cut.windows[-1]))
        offset += len(pcm)
    return windows
