"""Deliver: what follows a job's end."""

from stenopool.ledger.claim import Claim
from stenopool.storage import work_folder
from stenopool_worker.steps.shift import Shift


def deliver(shift: Shift, claims: list[Claim]) -> None:
    (claim,) = claims
    shift.storage.delete_folder(work_folder(claim.job.id, run=claim.number))
    shift.patiently(lambda: shift.ledger.commits.delivered(claim))
