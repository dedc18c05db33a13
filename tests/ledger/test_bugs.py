"""What becomes of a job when one of its steps meets a mistake in the code."""

import threading

import pytest

from stenopool_worker.steps.context import StepContext
from stenopool_worker.steps.listing import list_batch


@pytest.fixture
def context_of(settings, ledger):
    return lambda claims: StepContext(
        claims, settings, ledger, None, None, None, lambda: None, threading.Event()
    )


def fail(context, error):
    try:
        raise error
    except Exception as raised:
        context.fail(context.claims, raised)


def test_a_bug_fails_its_job_at_the_first_attempt_with_its_cause_and_its_place(
    manual_worker, ledger, context_of
):
    job = manual_worker.submit()
    fail(context_of(manual_worker.claim("prepare")), TypeError("open() got an unexpected keyword"))
    error = ledger.job_queries.job(job).error
    assert error.code == "internal_error" and len(ledger.job_queries.attempts(job, 9)) == 1
    assert error.message.startswith("TypeError: open() got an unexpected keyword (test_bugs.py:")


def test_an_error_that_may_pass_is_tried_again(manual_worker, ledger, context_of):
    job = manual_worker.submit()
    fail(context_of(manual_worker.claim("prepare")), OSError("Too many open files"))
    assert ledger.job_queries.job(job).error is None


def test_a_bug_in_a_shared_inference_batch_fails_only_the_job_that_causes_it(
    manual_worker, ledger, context_of
):
    guilty, other = manual_worker.prepared(1), manual_worker.prepared(1)
    while claims := manual_worker.claim(limit=8):
        if guilty in {claim.owner for claim in claims}:
            fail(context_of(claims), IndexError("list index out of range"))
        else:
            manual_worker.commit(claims)
    assert [ledger.job_queries.job(job).state for job in (guilty, other)] == ["failed", "succeeded"]


def test_a_bug_in_a_listing_fails_its_batch_with_the_cause(manual_worker, ledger, context_of, monkeypatch):
    batch = manual_worker.batch()
    monkeypatch.setattr("stenopool_worker.steps.listing._prefix_page", None)
    list_batch(context_of(manual_worker.claim("list")))
    assert "TypeError: 'NoneType' object is not callable" in ledger.batch_queries.batch(batch).error.message
