from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import pytest

from stenopool.errors import Conflict, NotFound, StenopoolError
from stenopool.ledger.schema import attempts, jobs, segments, steps
from stenopool.window import Window
from tests.rig.desk import MODEL, block_after, submission


def test_cancel_voids_claims_and_keeps_what_is_published(desk):
    job = desk.prepared(4)
    desk.commit(desk.claim())
    in_hand = desk.claim()
    desk.ledger.jobs.cancel(job)
    assert desk.commit(in_hand).accepted == 0
    assert desk.claim() == []
    transcript = desk.ledger.views.transcript(job)
    assert (desk.ledger.views.job(job).state, transcript.text, transcript.partial) == (
        "cancelled",
        "w0",
        True,
    )


def test_retry_does_only_the_windows_that_are_not_done(desk):
    job = desk.prepared(5)
    claims = desk.claim(limit=5)
    desk.commit([claims[0], claims[3]], "early{}")
    desk.ledger.jobs.cancel(job)
    desk.ledger.jobs.retry(job)
    desk.add_block(*desk.claim("prepare"), windows=5, total=5)
    again = desk.claim(limit=5)
    assert [claim.number for claim in again] == [1, 2, 4]
    desk.commit(again)
    assert desk.texts(job) == ["early0", "w1", "w2", "early3", "w4"]
    assert desk.ledger.views.job(job).state == "succeeded"


def test_a_retry_that_cuts_in_other_places_is_refused(desk):
    job = desk.prepared(2)
    desk.commit(desk.claim())
    desk.ledger.jobs.cancel(job)
    desk.ledger.jobs.retry(job)
    (claim,) = desk.claim("prepare")
    block = replace(block_after(claim.job.checkpoint, 1, 1), windows=[Window(0, 5, [(0, 5)])])
    with pytest.raises(StenopoolError, match="Submit it again"):
        desk.ledger.commits.add_block(claim, block, claim.job.source)


@pytest.mark.parametrize("action", ["cancel", "retry"])
def test_a_job_that_succeeded_stays_so(desk, action):
    job = desk.prepared(0)
    with pytest.raises(Conflict):
        getattr(desk.ledger.jobs, action)(job)


def test_delete_removes_every_row_even_mid_job(desk):
    job = desk.prepared(3)
    desk.commit(desk.claim())
    desk.claim()
    desk.expire()
    in_hand = desk.claim()
    desk.ledger.jobs.delete(job)
    assert desk.commit(in_hand).accepted == 0
    assert [desk.count(table) for table in (jobs, steps, segments, attempts)] == [0, 0, 0, 0]
    with pytest.raises(NotFound):
        desk.ledger.views.job(job)


def test_retention_deletes_only_jobs_that_ended_long_enough_ago(desk):
    ended, running = desk.prepared(0), desk.prepared(1)
    assert desk.ledger.jobs.delete_ended(timedelta(days=1), 10) == []
    assert desk.ledger.jobs.delete_ended(timedelta(0), 10) == [ended]
    assert [job.id for job in desk.ledger.views.page(10)] == [running]


def test_an_idempotency_key_holds_under_concurrent_submits(desk):
    with ThreadPoolExecutor(8) as pool:
        ids = set(pool.map(lambda _: desk.submit(key="once", fingerprint="a"), range(16)))
    assert (len(ids), desk.count(jobs), desk.count(steps)) == (1, 1, 1)
    with pytest.raises(Conflict):
        desk.submit(key="once", fingerprint="b")
    assert desk.submit(key="once", fingerprint="b", tenant="other") not in ids


def test_users_text_is_stored_on_either_database(desk):
    metadata = {"note": "a\0b'; DROP TABLE jobs; --", "big": 2**70}
    job = desk.ledger.jobs.submit(replace(submission(metadata=metadata), name="a\0b\udcff.mp3"))
    found = desk.ledger.views.job(job)
    assert (found.name, found.metadata) == ("a\ufffdb\ufffd.mp3", metadata)


def test_a_job_says_which_worker_it_lacks(desk):
    job = desk.submit()
    said = [desk.ledger.views.job(job).waiting_for]
    for worker, roles, model in [("gpu", ["transcribe"], MODEL), ("cpu", ["prepare"], None)]:
        desk.ledger.workers.report(worker, roles, model, None)
        said.append(desk.ledger.views.job(job).waiting_for)
    assert said == ["No worker serves the model base.", "No worker has the prepare role.", "Its turn."]
