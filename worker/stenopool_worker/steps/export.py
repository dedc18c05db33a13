"""Export: write a finished transcript to the user's bucket. Doing it twice writes the same bytes."""

from stenopool.formats import FORMATS
from stenopool.ledger.claim import Claim
from stenopool_worker.steps.shift import Shift


def export(shift: Shift, claims: list[Claim]) -> None:
    from stenopool.storage.their_buckets import write_export

    (claim,) = claims
    ledger, output = shift.ledger, claim.job.options.output
    assert output
    if claim.number:  # A retry, which has put the job back in the queue.
        shift.patiently(lambda: ledger.commits.start(claim))
    job, transcript = ledger.views.job(claim.owner), ledger.views.transcript(claim.owner)
    for name, url in zip(output.formats, job.exports, strict=True):
        media_type = f"{FORMATS[name].media_type.partition(';')[0]}; charset=utf-8"
        write_export(url, FORMATS[name].render(transcript, output).encode(), media_type, job.id)
        shift.alive()
    shift.patiently(lambda: ledger.commits.exported(claim))
