"""Clean: remove the working audio of a job's run that has ended."""

from stenopool.ledger.claim import Claim
from stenopool.storage import work_folder
from stenopool_worker.steps.shift import Shift


def clean(shift: Shift, claims: list[Claim]) -> None:
    (claim,) = claims
    shift.storage.delete_folder(work_folder(claim.job.id, run=claim.number))
    shift.patiently(lambda: shift.ledger.commits.cleaned(claim))
