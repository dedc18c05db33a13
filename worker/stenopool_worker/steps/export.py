"""The export step writes a finished transcript to the user's bucket. A repeat writes the same bytes."""

from stenopool.formats import FORMATS
from stenopool_worker.steps.context import StepContext


def export(context: StepContext) -> None:
    from stenopool.storage.user_buckets import write_export

    claim = context.claim
    ledger, output = context.ledger, claim.job.options.output
    assert output
    job, transcript = ledger.job_queries.job(claim.owner), ledger.job_queries.transcript(claim.owner)
    for name, url in zip(output.formats, job.exports, strict=True):
        media_type = f"{FORMATS[name].media_type.partition(';')[0]}; charset=utf-8"
        write_export(url, FORMATS[name].render(transcript, output).encode(), media_type, job.id)
        context.report_progress()
    context.retry_on_outage(lambda: ledger.commits.finish_step(claim))
