"""Clean: remove the working audio of a job's run that has ended."""

from stenopool.ledger.queue.claim import Claim
from stenopool.storage import work_folder
from stenopool_worker.steps.context import StepContext


def clean(context: StepContext, claims: list[Claim]) -> None:
    (claim,) = claims
    context.storage.delete_folder(work_folder(claim.job.id, run=claim.number))
    context.retry_on_outage(lambda: context.ledger.commits.cleaned(claim))
