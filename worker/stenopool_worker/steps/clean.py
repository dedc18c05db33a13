"""The clean step removes the working audio of a job's run that has ended."""

from stenopool.storage.keys import work_folder
from stenopool_worker.steps.context import StepContext


def clean(context: StepContext) -> None:
    claim = context.claim
    context.storage.delete_folder(work_folder(claim.job.id, run=claim.number))
    context.retry_on_outage(lambda: context.ledger.commits.finish_step(claim))
