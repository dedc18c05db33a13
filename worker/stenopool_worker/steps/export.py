"""The export step writes a transcript's latest revision to the user's bucket, and perhaps its audio."""

from dataclasses import replace

from stenopool.exporter import Exporter
from stenopool.options import JobOptions
from stenopool.storage.exports import export_files
from stenopool_worker.steps.context import StepContext


def export(context: StepContext) -> None:
    claim, ledger = context.claim, context.ledger
    exported = _exporter(context).write_latest(claim.owner, ledger.exports.files(claim.owner))
    context.retry_on_outage(lambda: ledger.commits.finish_step(claim, exported_revision=exported))


def export_missing(context: StepContext, job_id: str, options: JobOptions, path: str) -> None:
    """Export a finished job to each file that these options name and that it has not written yet."""
    from stenopool.storage.user_buckets import exporting_job

    exports, wanted = context.ledger.exports, export_files(options, path)
    written = exports.files(job_id) if wanted else []
    if options.redacts:  # A job that did not redact may have replaced a file since.
        written = [file for file in wanted if file in written and exporting_job(file.url) in (job_id, None)]
    if missing := [replace(file, metadata=options.metadata) for file in wanted if file not in written]:
        revision = replace(_exporter(context), is_for_later_batch=True).write_latest(job_id, missing)
        exports.add(job_id, missing)
        if revision != exports.revision(job_id):  # That edit's own export did not know of these files.
            context.ledger.edits.export_again(job_id)


def _exporter(context: StepContext) -> Exporter:
    return Exporter(context.ledger, context.storage, context.report_progress)
