from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import pytest

from rig.manual_worker import MODEL, block_after, submission
from stenopool.errors import Conflict, NotFound, StenopoolError
from stenopool.ledger.schema import attempts, jobs, segments, steps
from stenopool.pipeline.window import Window
from stenopool.storage.sources import Source


def test_cancel_voids_claims_and_keeps_what_is_published(manual_worker):
    job = manual_worker.prepared(4)
    manual_worker.commit(manual_worker.claim())
    in_hand = manual_worker.claim()
    manual_worker.ledger.jobs.cancel(job)
    assert manual_worker.commit(in_hand).accepted == 0
    assert manual_worker.claim() == []
    transcript = manual_worker.ledger.job_queries.transcript(job)
    assert (manual_worker.ledger.job_queries.job(job).state, transcript.text, transcript.partial) == (
        "cancelled",
        "w0",
        True,
    )


def test_retry_does_only_the_windows_that_are_not_done(manual_worker):
    job = manual_worker.prepared(5)
    claims = manual_worker.claim(limit=5)
    manual_worker.commit([claims[0], claims[3]], "early{}")
    manual_worker.ledger.jobs.cancel(job)
    manual_worker.ledger.jobs.retry(job)
    manual_worker.add_block(*manual_worker.claim("prepare"), windows=5, total=5)
    again = manual_worker.claim(limit=5)
    assert [claim.number for claim in again] == [1, 2, 4]
    manual_worker.commit(again)
    assert manual_worker.texts(job) == ["early0", "w1", "w2", "early3", "w4"]
    assert manual_worker.ledger.job_queries.job(job).state == "succeeded"


def test_a_retry_that_cuts_in_other_places_is_refused(manual_worker):
    job = manual_worker.prepared(2)
    manual_worker.commit(manual_worker.claim())
    manual_worker.ledger.jobs.cancel(job)
    manual_worker.ledger.jobs.retry(job)
    (claim,) = manual_worker.claim("prepare")
    block = replace(block_after(claim.job.checkpoint, 1, 1), windows=[Window(0, 5, [(0, 5)])])
    with pytest.raises(StenopoolError, match="Submit it again"):
        manual_worker.ledger.commits.add_block(claim, block, claim.job.source)


@pytest.mark.parametrize("action", ["cancel", "retry"])
def test_a_job_that_succeeded_stays_so(manual_worker, action):
    job = manual_worker.prepared(0)
    with pytest.raises(Conflict):
        getattr(manual_worker.ledger.jobs, action)(job)


def test_delete_removes_every_row_even_mid_job(manual_worker):
    job = manual_worker.prepared(3)
    manual_worker.commit(manual_worker.claim())
    manual_worker.claim()
    manual_worker.expire()
    in_hand = manual_worker.claim()
    manual_worker.ledger.jobs.delete(job)
    assert manual_worker.commit(in_hand).accepted == 0
    assert [manual_worker.count(table) for table in (jobs, steps, segments, attempts)] == [0, 0, 0, 0]
    with pytest.raises(NotFound):
        manual_worker.ledger.job_queries.job(job)


def test_retention_deletes_only_jobs_that_ended_long_enough_ago(manual_worker):
    ended, running = manual_worker.prepared(0), manual_worker.prepared(1)
    assert manual_worker.ledger.jobs.delete_ended(timedelta(days=1), 10) == []
    assert manual_worker.ledger.jobs.delete_ended(timedelta(0), 10) == [ended]
    assert [job.id for job in manual_worker.ledger.job_queries.page(10)] == [running]


def test_an_idempotency_key_holds_under_concurrent_submits(manual_worker):
    with ThreadPoolExecutor(8) as pool:
        ids = set(pool.map(lambda _: manual_worker.submit(key="once", fingerprint="a"), range(16)))
    assert (len(ids), manual_worker.count(jobs), manual_worker.count(steps)) == (1, 1, 1)
    with pytest.raises(Conflict):
        manual_worker.submit(key="once", fingerprint="b")
    assert manual_worker.submit(key="once", fingerprint="b", tenant="other") not in ids


def test_users_text_is_stored_on_either_database(manual_worker):
    metadata = {"note": "a\0b'; DROP TABLE jobs; --", "big": 2**70}
    job = manual_worker.ledger.jobs.submit(replace(submission(metadata=metadata), name="a\0b\udcff.mp3"))
    found = manual_worker.ledger.job_queries.job(job)
    assert (found.name, found.metadata) == ("a\ufffdb\ufffd.mp3", metadata)


def test_a_job_says_which_worker_it_lacks(manual_worker):
    job = manual_worker.submit()
    said = [manual_worker.ledger.job_queries.job(job).waiting_for]
    for worker, roles, model in [("gpu", ["transcribe"], MODEL), ("cpu", ["prepare"], None)]:
        manual_worker.ledger.workers.report(worker, roles, model, None)
        said.append(manual_worker.ledger.job_queries.job(job).waiting_for)
    assert said == ["No worker serves the model base.", "No worker has the prepare role.", "Its turn."]


def test_a_job_starts_over_on_a_new_source_only_while_nothing_is_published(manual_worker):
    ledger, new = manual_worker.ledger, Source("s3://bucket/talk.mp3", 7, "new")
    job = manual_worker.prepared(3)
    manual_worker.commit(manual_worker.claim(limit=3)[1:], "old")  # These wait for the first window.
    for starts_over in (True, False):
        ledger.jobs.cancel(job)
        ledger.jobs.retry(job)
        (claim,) = manual_worker.claim("prepare")
        assert ledger.source_changes.start_over(claim, new, None) == starts_over
        (claim,) = manual_worker.claim("prepare") if starts_over else [claim]
        assert claim.job.source == new
        manual_worker.add_block(claim, 3, 3)
        manual_worker.commit(manual_worker.claim())
    manual_worker.finish()
    assert manual_worker.texts(job) == ["w0", "w1", "w2"]
