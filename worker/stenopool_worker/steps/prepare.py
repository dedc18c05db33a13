"""The prepare step decodes a recording's next block, stores its speech, and adds its windows to the ledger.

Each claim does one block, so that long recordings take turns.
"""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from stenopool.errors import StenopoolError
from stenopool.ledger import Ledger
from stenopool.ledger.queue.claim import JobSnapshot
from stenopool.ledger.queue.scheduling import ROTATING_RECORDINGS
from stenopool.pipeline.block import Block
from stenopool.pipeline.window import Window, samples
from stenopool.segments import Notice
from stenopool.storage.keys import work_folder
from stenopool.storage.sources import Source, pin_version, range_reader
from stenopool_worker.audio.blocks import BlockReader, DecodedBlock
from stenopool_worker.audio.media_file import unreadable
from stenopool_worker.audio.parts import Part
from stenopool_worker.engines.speech_detector import fetch_speech_detector
from stenopool_worker.steps.context import StepContext
from stenopool_worker.steps.decoding import part_of, to_decode
from stenopool_worker.steps.helper_reader import HelperReader, end_idle_helpers
from stenopool_worker.steps.listing import batch_submission

_MAX_OPEN_RECORDINGS = 32
_MAX_RECORDINGS_READ_AHEAD = 2  # With more open recordings than this, the cores are busy anyway.
# Each open recording keeps a helper of 140 MB. Once this many wait, further ones are decoded on threads.
_MAX_WAITING_HELPERS = 2 * ROTATING_RECORDINGS

_Reader = BlockReader | HelperReader


class _OpenRecordings:
    """Recordings are kept open between their blocks, because seeking is not exact in many formats.

    A worker that finds one closed decodes it from the start, which is quick without speech detection.
    """

    def __init__(self) -> None:
        self._readers: dict[tuple[str, int], tuple[_Reader, Ledger]] = {}
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._readers)

    def take(self, job: JobSnapshot) -> _Reader | None:
        with self._lock:
            reader, _ = self._readers.pop((job.id, job.run), (None, None))
        return reader if reader and reader.can_resume(job.checkpoint) else None

    def close_ended(self, ledger: Ledger) -> None:
        """Close the recordings of this ledger's jobs that were cancelled, have failed or have gone."""
        with self._lock:
            runs = [run for run, (_, owner) in self._readers.items() if owner is ledger]
        live = ledger.jobs.live_runs([job_id for job_id, _ in runs]) if runs else {}
        with self._lock:
            for job_id, run in runs:
                if live.get(job_id) != run and (kept := self._readers.pop((job_id, run), None)):
                    kept[0].close()

    def close_all(self, ledger: Ledger) -> None:
        with self._lock:
            for run in [run for run, (_, owner) in self._readers.items() if owner is ledger]:
                self._readers.pop(run)[0].close()
        end_idle_helpers()

    def keep(self, job: JobSnapshot, reader: _Reader, ledger: Ledger) -> None:
        with self._lock:
            self._readers[job.id, job.run] = reader, ledger
            if len(self._readers) > _MAX_OPEN_RECORDINGS:
                self._readers.pop(next(iter(self._readers)))[0].close()


_open_recordings = _OpenRecordings()
close_ended_recordings, close_all_recordings = _open_recordings.close_ended, _open_recordings.close_all
# malloc keeps freed memory for each thread, so only these few threads decode blocks.
_decoding_threads = ThreadPoolExecutor(thread_name_prefix="block")


def prepare(context: StepContext) -> None:
    claim, job, ledger = context.claim, context.claim.job, context.ledger
    if job.run and not job.checkpoint.decoded and _start_over_if_replaced(context, job):
        return
    source = pin_version(job.source)
    reader = _open_recordings.take(job) or _open(context, job, source)
    reads_ahead = len(_open_recordings) < _MAX_RECORDINGS_READ_AHEAD
    decoded = _decoding_threads.submit(
        reader.next_block, job.checkpoint, context.report_progress, reads_ahead
    ).result()
    if job.options.start and decoded.checkpoint.decoded == part_of(job.options).first:
        reader.close()
        message = f"The recording ends before the start that was asked for, {job.options.start:g} s."
        raise StenopoolError("start_past_end", message, "start")
    warnings = list(decoded.warnings)
    if not decoded.checkpoint.decoded and any(warning.code == "undecoded_data" for warning in warnings):
        reader.close()
        raise unreadable("none of its bytes can be decoded")
    if decoded.last and job.options.track is None:  # Whoever names a track means to leave the others out.
        warnings += _decoding_threads.submit(reader.left_out_speech, context.report_progress).result()
    block = _block(_store_audio(context, job, decoded), warnings, decoded, part_of(job.options))
    if decoded.last:
        reader.close()
    else:
        _open_recordings.keep(job, reader, ledger)
    committed = context.retry_on_outage(lambda: ledger.commits.add_block(claim, block, source))
    if not committed.accepted and ledger.jobs.live_runs([job.id]).get(job.id) != job.run:
        # The job has ended and was cleaned up, perhaps before this block was stored.
        context.storage.delete_folder(work_folder(job.id, job.run))


def _start_over_if_replaced(context: StepContext, job: JobSnapshot) -> bool:
    """Give a retried job the object or the file that is at its address now, and say whether it changed."""
    if (
        not job.source.url.startswith(("s3://", "file:"))
        or (source := pin_version(Source(job.source.url))) == job.source
    ):
        return False
    changes, as_listed = context.ledger.source_changes, None
    if (batch_id := changes.batch_of(job.id)) and (batch := context.ledger.batches.read(batch_id)):
        path = source.url.removeprefix(batch.prefix) if batch.prefix else None
        as_listed = batch_submission(batch, source, job.options, path)
    return context.retry_on_outage(lambda: changes.start_over(context.claim, source, as_listed))


def _open(context: StepContext, job: JobSnapshot, source: Source) -> _Reader:
    options, fetch = job.options, range_reader(source, job.id, context.storage)
    open_reader = partial(
        to_decode(context, job, source, part_of(options), mix=options.channels == "mix").block_reader,
        detector=fetch_speech_detector(context.settings.model_cache),
        separate=options.has_channels,
        short_windows=options.multilingual,
    )
    if context.feeds_a_card and len(_open_recordings) < _MAX_WAITING_HELPERS:
        return HelperReader(open_reader, fetch)
    return open_reader(fetch)


def _store_audio(context: StepContext, job: JobSnapshot, decoded: DecodedBlock) -> list[Window]:
    """Store the windows' audio as one object, and return the windows with their places in it.

    This needs no lease, since a worker that has lost its own could only store the same bytes again.
    """
    key = f"{work_folder(job.id, job.run)}{job.checkpoint.windows}.pcm"
    # A retry passes over the blocks that are already stitched, unless they may have yet to be diarized.
    if decoded.windows and (decoded.checkpoint.windows > job.stitched_windows or job.options.diarizes):
        with context.storage.writer(key) as write:
            write(b"".join(decoded.pcm))
    windows, offset = [], 0
    for window, pcm in zip(decoded.windows, decoded.pcm, strict=True):
        windows.append(replace(window, block=key, offset=offset, ends_block=window is decoded.windows[-1]))
        offset += len(pcm)
    return windows


def _block(windows: list[Window], warnings: list[Notice], decoded: DecodedBlock, part: Part) -> Block:
    so_far = decoded.checkpoint.decoded
    end = so_far if decoded.last else max(so_far, samples(decoded.expected_seconds))
    return Block(windows, warnings, decoded.checkpoint, decoded.last, min(end, part.stop) - part.first)
