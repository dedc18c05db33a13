"""The export step writes a transcript's latest revision to the user's bucket, and perhaps its audio."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from stenopool.formats import FORMATS
from stenopool.ledger.jobs.playback import RedactedRecording
from stenopool.options import JobOptions
from stenopool.storage.exports import ExportFile, export_files
from stenopool.storage.wav import redacted_wav
from stenopool_worker.steps.context import StepContext


def export(context: StepContext) -> None:
    claim, ledger = context.claim, context.ledger
    exported = _write_latest(context, claim.owner, ledger.exports.files(claim.owner))
    context.retry_on_outage(lambda: ledger.commits.finish_step(claim, exported_revision=exported))


def export_missing(context: StepContext, job_id: str, options: JobOptions, path: str) -> None:
    """Export a finished job to each file that these options name and that it has not written yet."""
    from stenopool.storage.user_buckets import exporting_job

    exports, wanted = context.ledger.exports, export_files(options.output, path)
    written = exports.files(job_id) if wanted else []
    if options.redacts:  # A job that did not redact may have replaced a file since.
        written = [file for file in wanted if file in written and exporting_job(file.url) in (job_id, None)]
    if missing := [replace(file, metadata=options.metadata) for file in wanted if file not in written]:
        revision = _write_latest(context, job_id, missing)
        exports.add(job_id, missing)
        if revision != exports.revision(job_id):  # That edit's own export did not know of these files.
            context.ledger.edits.export_again(job_id)


def _write_latest(context: StepContext, job_id: str, files: Sequence[ExportFile]) -> int | None:
    """Write the files and return their revision, or None if the audio is still being silenced."""
    exported, is_whole = None, False
    # Nothing fences a write to S3, so a worker that an edit has overtaken writes the newer revision too.
    while exported != (revision := context.ledger.exports.revision(job_id)):
        exported, is_whole = revision, _write_files(context, job_id, revision, files)
    return exported if is_whole else None


def _write_files(context: StepContext, job_id: str, revision: int, files: Sequence[ExportFile]) -> bool:
    """Write the files, and say whether all were written. Audio that is being silenced comes later."""
    from stenopool.storage.user_buckets import ExportOwner, write_export

    owner, is_whole = ExportOwner(job_id, context.ledger.exports.source_url), True
    stream = context.ledger.job_queries.transcript_stream(job_id, revision)
    for file in files:
        if file.format:
            chosen = FORMATS[file.format]
            head = stream.head if file.metadata is None else replace(stream.head, metadata=file.metadata)
            chunks = _reporting_progress(context, chosen.chunks(replace(stream, head=head), file.style))
            write_export(file.url, chunks, chosen.content_type, owner)
        else:
            recording = context.ledger.playback.recording(job_id)
            assert isinstance(recording, RedactedRecording)
            is_whole = is_whole and recording.audio is not None
            if recording.audio:
                chunks = redacted_wav(context.storage, job_id, recording.audio).chunks()
                write_export(file.url, _reporting_progress(context, chunks), "audio/wav", owner)
        context.report_progress()
    return is_whole


def _reporting_progress(context: StepContext, chunks: Iterable[bytes]) -> Iterator[bytes]:
    for chunk in chunks:
        yield chunk
        context.report_progress()
