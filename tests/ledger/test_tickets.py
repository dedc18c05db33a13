"""A commit wakes exactly the queues that it gave work."""

from dataclasses import replace

import pytest

from rig.manual_worker import ManualWorker, submission
from stenopool.errors import Conflict
from stenopool.ledger import Ledger
from stenopool.ledger.queue.failures import HANDED_BACK, StepFailure
from stenopool.storage.sources import Source

HOOK = "https://hooks.example/done"


class RecordedTickets(list):
    send, are_down = list.append, False


@pytest.fixture
def tickets():
    return RecordedTickets()


@pytest.fixture
def manual_worker(ledger, settings, tickets):
    sending = Ledger(settings, tickets)
    yield ManualWorker(sending)
    sending.close()


@pytest.fixture
def woken_by(tickets):
    def queues(call, *arguments, **named):
        tickets.clear()
        call(*arguments, **named)
        return sorted(queue.removeprefix("stenopool.") for queue in tickets)

    return queues


def test_each_step_of_a_job_wakes_the_next(manual_worker, woken_by):
    ledger, claim = manual_worker.ledger, manual_worker.claim
    job = submission(language=None, output="s3://out/", webhook_url=HOOK)
    assert woken_by(ledger.jobs.submit, replace(job, source=Source("https://a.example/a"))) == ["fetch"]
    assert woken_by(ledger.commits.add_download, *claim("fetch"), Source("https://a.example/a", 9)) == [
        "prepare"
    ]
    assert woken_by(manual_worker.add_block, *claim("prepare"), 4, 5) == [
        "fetch",
        "prepare",
        "transcribe.base",
    ]
    assert woken_by(ledger.commits.set_language, job.id, "en") == ["transcribe.base"]
    assert woken_by(manual_worker.commit, claim(limit=8)) == []
    manual_worker.add_block(*claim("prepare"), 1, 5)
    assert woken_by(manual_worker.commit, claim()) == ["export"]
    assert woken_by(ledger.commits.finish_step, *claim("export")) == ["clean", "notify"]


def test_a_retry_wakes_the_queue_of_what_is_left_to_do(manual_worker, woken_by):
    jobs, exporting = manual_worker.ledger.jobs, manual_worker.prepared(1, output="s3://out/")
    manual_worker.finish()
    on_the_web = jobs.submit(replace(submission(), source=Source("https://a.example/a")))
    for job, queue in {exporting: "export", on_the_web: "fetch", manual_worker.submit(): "prepare"}.items():
        jobs.cancel(job)
        assert woken_by(jobs.retry, job) == [queue]


def test_a_step_that_is_given_back_wakes_its_queue_unless_it_backs_off(manual_worker, woken_by):
    manual_worker.prepared(1)
    release = manual_worker.ledger.leases.release
    assert woken_by(release, manual_worker.claim(), HANDED_BACK) == ["transcribe.base"]
    assert woken_by(release, manual_worker.claim(), StepFailure("internal_error", "No.")) == []


def test_a_batch_wakes_its_listing_and_then_its_jobs(manual_worker, woken_by):
    assert woken_by(manual_worker.batch) == ["list"]
    assert woken_by(manual_worker.add_page, *manual_worker.claim("list"), "ab", "more") == ["list", "prepare"]
    assert woken_by(manual_worker.add_page, *manual_worker.claim("list"), "") == []


def test_a_transaction_that_is_rolled_back_wakes_nothing(ledger, settings, tickets):
    with pytest.raises(Conflict), Ledger(settings, tickets).database.writing() as tx:
        tx.gave_work("prepare")
        raise Conflict("refused", "No.")
    assert tickets == []
