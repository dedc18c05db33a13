"""What a ledger does with the jobs and the workers of other releases than its own."""

import json

import pytest
import sqlalchemy as sa

from stenopool.errors import Unavailable
from stenopool.ledger.schema import batches, jobs, steps, workers
from stenopool.options import JobOptions
from stenopool.pipeline.levels import CURRENT_LEVEL

ROLES = ["prepare", "transcribe", "deliver"]
LATER = CURRENT_LEVEL + 1


def execute(ledger, statement):
    with ledger.database.writing() as tx:
        result = tx.sql.execute(sa.text(statement) if isinstance(statement, str) else statement)
        return result.all() if result.returns_rows else None


def kinds(ledger):
    return {kind for (kind,) in execute(ledger, sa.select(steps.c.kind))}


@pytest.fixture
def later_job(manual_worker, ledger):
    """A half-done job with an option's value and a kind of step that this release does not know."""
    job = manual_worker.prepared(2)
    manual_worker.commit(manual_worker.claim())
    manual_worker.claim()
    options = json.dumps({"task": "later", "metadata": {"case": 7}})
    execute(ledger, f"UPDATE jobs SET feature_level = {LATER}, options = '{options.replace(': ', ' : ')}'")
    execute(ledger, f"UPDATE steps SET kind = 'later/{LATER}' WHERE state = 'leased'")
    return job


def test_options_are_stored_without_defaults_and_read_past_unknown_fields(manual_worker, ledger):
    job = manual_worker.submit(decoding={"beam_size": 2})
    ((stored,),) = execute(ledger, "SELECT options FROM jobs")
    assert json.loads(stored) == {"language": "en", "decoding": {"beam_size": 2}}
    execute(ledger, """UPDATE jobs SET options = '{"later": 1, "decoding": {"beam_size": 2, "later": 1}}'""")
    assert ledger.job_queries.job(job).options == JobOptions(decoding={"beam_size": 2})


def test_every_step_of_a_job_has_the_level_of_the_release_that_accepted_it(manual_worker, ledger):
    job = manual_worker.prepared(2, output="s3://out/")
    manual_worker.claim(limit=8)
    manual_worker.expire()
    assert {attempt.kind for attempt in ledger.job_queries.attempts(job, 9)} == {"transcribe"}
    manual_worker.finish()
    ledger.commits.finish_step(*manual_worker.claim("export"))
    assert (ledger.job_queries.job(job).state, manual_worker.texts(job)) == ("succeeded", ["w0", "w1"])
    assert kinds(ledger) == {f"{kind}/{CURRENT_LEVEL}" for kind in (*ROLES[:2], "export", "clean")}


def test_a_job_says_that_it_waits_for_a_worker_of_its_level(manual_worker, ledger):
    job = manual_worker.prepared(2)
    ledger.workers.report("old", ROLES, "base", "cpu")
    execute(ledger, workers.update().values(level=CURRENT_LEVEL - 1))
    assert ledger.job_queries.job(job).waiting_for == "No worker that is new enough serves the model base."
    ledger.workers.report("new", ROLES, "base", "cpu")
    assert ledger.job_queries.job(job).waiting_for is None


def test_the_jobs_of_an_earlier_releases_batch_have_its_level(manual_worker, ledger):
    manual_worker.batch()
    execute(ledger, batches.update().values(level=2))
    execute(ledger, steps.update().values(kind="list/2"))
    manual_worker.add_page(*manual_worker.claim("list"), ["a.wav"])
    assert kinds(ledger) == {"list/2", "prepare/2"} and manual_worker.claim("prepare")


def test_a_later_releases_job_is_listed_with_the_options_that_are_known(later_job, ledger):
    ledger.workers.report("worker", ROLES, "base", "cpu")
    (listed,) = ledger.job_queries.page(9)
    assert "new enough" in listed.waiting_for and listed.options == JobOptions(metadata={"case": 7})


def test_a_later_releases_job_is_not_read(later_job, ledger):
    for read in (ledger.job_queries.transcript, ledger.sessions.read, ledger.playback.recording):
        with pytest.raises(Unavailable, match="later release"):
            read(later_job)


def test_a_later_releases_lease_expires_but_its_step_is_not_claimed(later_job, manual_worker):
    assert manual_worker.expire() == 1 and manual_worker.claim() == []


def test_a_later_releases_job_can_be_cancelled_but_not_retried(later_job, manual_worker, ledger):
    ledger.jobs.cancel(later_job)
    assert f"clean/{LATER}" in kinds(ledger) and manual_worker.claim("clean") == []
    with pytest.raises(Unavailable, match="later release"):
        ledger.jobs.retry(later_job)
    assert manual_worker.count(jobs, jobs.c.state == "cancelled") == 1
