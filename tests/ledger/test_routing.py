"""The language vote moves a job whose model is `auto`, with all its steps, in one commit."""

from dataclasses import replace

from rig.manual_worker import submission
from stenopool.models.routing import Routing
from stenopool.options import JobOptions

ROUTING = Routing(["parakeet", "base"], {})


def voting(manual_worker, windows=5, total=8):
    """Return a job that is half prepared, and the claims of the worker that votes on its language."""
    ledger = manual_worker.ledger
    job = ledger.jobs.submit(
        replace(submission(model="parakeet"), options=JobOptions(model="auto"), routing=ROUTING)
    )
    manual_worker.add_block(*manual_worker.claim("prepare"), windows, total)
    return job, ledger.leases.claim("transcribe", "parakeet", "voter", 8)


def backlog(ledger):
    return [entry.model for entry in ledger.backlog.by_model([]) if entry.audio_seconds]


def test_the_vote_moves_the_windows_and_the_backlog_and_voids_the_voters_claims(manual_worker, ledger):
    job, claims = voting(manual_worker)
    assert (ledger.job_queries.job(job).model, backlog(ledger)) == ("auto", ["parakeet"])
    assert ledger.commits.set_language(job, "ja") == ledger.commits.set_language(job, "de") == ("ja", "base")
    assert (ledger.job_queries.job(job).model, backlog(ledger)) == ("base", ["base"])
    assert manual_worker.commit(claims, "nonsense").accepted == 0 and manual_worker.expire() == 0
    manual_worker.add_block(*manual_worker.claim("prepare"), 3, 8)
    assert ledger.leases.claim("transcribe", "parakeet", "voter", 8) == []
    moved = manual_worker.claim(limit=8)
    assert [(claim.number, claim.attempt) for claim in moved] == [(number, 1) for number in range(8)]
    manual_worker.commit(moved)
    transcript = ledger.job_queries.transcript(job)
    assert (transcript.model, transcript.text) == ("base", "w0 w1 w2 w3 w4 w5 w6 w7")


def test_a_vote_for_the_voters_own_model_keeps_its_claims(manual_worker, ledger):
    job, claims = voting(manual_worker)
    assert ledger.commits.set_language(job, "de") == ("de", "parakeet")
    assert manual_worker.commit(claims).accepted == 3


def test_a_moved_job_takes_turns_with_those_that_already_wait(manual_worker, ledger):
    earlier = manual_worker.prepared(40, track=0)
    manual_worker.commit(manual_worker.claim(limit=20))
    job, _ = voting(manual_worker, 20, 20)
    ledger.commits.set_language(job, "ja")
    owners = [claim.owner for claim in manual_worker.claim(limit=12)]
    assert min(owners.count(earlier), owners.count(job)) >= 4


def test_a_retry_stays_with_the_chosen_model(manual_worker, ledger):
    job, _ = voting(manual_worker)
    ledger.commits.set_language(job, "ja")
    ledger.jobs.cancel(job)
    ledger.jobs.retry(job)
    manual_worker.add_block(*manual_worker.claim("prepare"), 8, 8)
    assert len(manual_worker.claim(limit=8)) == 8
