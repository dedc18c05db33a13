"""The export step writes a transcript's latest revision to the user's bucket, and perhaps its audio."""

from collections.abc import Iterable, Iterator

from stenopool.formats import FORMATS
from stenopool.job import Job
from stenopool.ledger.jobs.playback import RedactedRecording
from stenopool.storage.wav import redacted_wav
from stenopool_worker.steps.context import StepContext


def export(context: StepContext) -> None:
    claim, ledger = context.claim, context.ledger
    exported: int | None = None
    job = ledger.job_queries.job(claim.owner)
    # Nothing fences a write to S3, so a worker that an edit has overtaken writes the newer revision too.
    while exported != job.revision:
        exported, is_whole = job.revision, _write_files(context, job)
        job = ledger.job_queries.job(claim.owner)
    exported = exported if is_whole else None
    context.retry_on_outage(lambda: ledger.commits.finish_step(claim, exported_revision=exported))


def _write_files(context: StepContext, job: Job) -> bool:
    """Write the files, and say whether that was all. Audio that is being silenced is exported after that."""
    from stenopool.storage.user_buckets import write_export

    output, transcript = job.options.output, context.ledger.job_queries.transcript(job.id, job.revision)
    assert output
    for name, url in zip(output.formats, job.exports, strict=False):
        media_type = f"{FORMATS[name].media_type.partition(';')[0]}; charset=utf-8"
        write_export(url, [FORMATS[name].render(transcript, output).encode()], media_type, job.id)
        context.report_progress()
    if not output.redacted_audio:
        return True
    recording = context.ledger.playback.recording(job.id)
    assert isinstance(recording, RedactedRecording)
    if recording.audio:
        chunks = redacted_wav(context.storage, job.id, recording.audio).chunks()
        write_export(job.exports[-1], _reporting_progress(context, chunks), "audio/wav", job.id)
    return recording.audio is not None


def _reporting_progress(context: StepContext, chunks: Iterable[bytes]) -> Iterator[bytes]:
    for chunk in chunks:
        yield chunk
        context.report_progress()
