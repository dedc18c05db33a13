"""A window that its job's model cannot read goes back to the ledger for another model."""

import pytest

from stenopool.ledger.schema import segments

ROLES = ["prepare", "transcribe", "deliver"]


@pytest.fixture
def job(manual_worker, ledger):
    """The job is on base. Its second window is done, and its first waits for small."""
    job = manual_worker.prepared(2)
    first, second = manual_worker.claim(limit=2)
    ledger.commits.hand_over(first, "small")
    manual_worker.commit([second])
    return job


def wanted_models(ledger):
    return {entry.model for entry in ledger.backlog.by_model([]) if entry.audio_seconds}


def models_of(ledger, job):
    return [segment.model for segment in ledger.job_queries.transcript(job).segments]


def test_each_segment_names_the_model_that_wrote_it(job, manual_worker, ledger):
    assert manual_worker.claim() == []
    manual_worker.commit(ledger.leases.claim("transcribe", "small", "other"))
    assert models_of(ledger, job) == ["small", "base"] and ledger.job_queries.job(job).model == "base"


def test_the_other_models_pool_is_wanted_until_the_window_is_done(job, manual_worker, ledger):
    assert "small" in wanted_models(ledger)
    claims = ledger.leases.claim("transcribe", "small", "other")
    assert "small" in wanted_models(ledger)
    manual_worker.commit(claims)
    assert wanted_models(ledger) == set()


def test_the_job_says_that_it_waits_for_the_other_model(job, ledger):
    ledger.workers.report("own", ROLES, "base", "cpu")
    assert ledger.job_queries.job(job).waiting_for == "No worker serves the model small."
    ledger.workers.report("other", ROLES, "small", "cpu")
    assert ledger.job_queries.job(job).waiting_for is None


def test_a_batch_says_that_it_waits_for_the_other_model(manual_worker, ledger):
    batch = manual_worker.listed(["a.wav"])
    manual_worker.add_block(*manual_worker.claim("prepare"), 1, 1)
    ledger.commits.hand_over(*manual_worker.claim(), "small")
    ledger.workers.report("own", ROLES, "base", "cpu")
    assert ledger.batch_queries.batch(batch).waiting_for == "No worker serves the model small."


def test_a_stale_claim_hands_nothing_over(manual_worker, ledger):
    manual_worker.prepared(1)
    (stale,) = manual_worker.claim()
    manual_worker.expire()
    ledger.commits.hand_over(stale, "small")
    assert wanted_models(ledger) == {"base"}


def test_a_segment_that_was_stored_without_a_model_has_its_jobs(manual_worker, ledger):
    job = manual_worker.prepared(1)
    manual_worker.finish()
    with ledger.database.writing() as tx:
        tx.sql.execute(segments.update().values(model=None))
    assert models_of(ledger, job) == ["base"]
