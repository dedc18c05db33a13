"""What a ledger does with options and workers of other releases than its own."""

import json

import pytest
import sqlalchemy as sa
from fastapi.testclient import TestClient

from stenopool.errors import Unavailable
from stenopool.ledger.schema import jobs, steps, workers
from stenopool.options import Decoding, JobOptions, Output
from stenopool.pipeline.features import CURRENT_LEVEL, FEATURES, Feature
from stenopool.storage import open_storage
from stenopool_api.app import create_app
from tests.compatibility.test_interfaces import recorded

ROLES = ["prepare", "transcribe", "deliver"]


@pytest.fixture
def prompt_is_new(monkeypatch):
    feature = Feature("prompt", CURRENT_LEVEL, lambda options: bool(options.prompt))
    monkeypatch.setattr("stenopool.pipeline.features.FEATURES", [feature])


def execute(ledger, statement):
    with ledger.database.writing() as tx:
        result = tx.sql.execute(sa.text(statement) if isinstance(statement, str) else statement)
        return result.all() if result.returns_rows else None


def test_every_option_that_the_release_lacks_is_a_feature():
    released, features = recorded("python")["stenopool.options"], {feature.option for feature in FEATURES}

    def added(model):
        return model.model_fields.keys() - released[model.__name__]["schema"]["properties"].keys()

    objects = {"decoding": Decoding, "output": Output}
    nested = {f"{name}.{field}" for name, model in objects.items() for field in added(model)}
    assert added(JobOptions) | nested <= features


def test_options_are_stored_without_defaults_and_read_past_unknown_fields(manual_worker, ledger):
    job = manual_worker.submit(decoding={"beam_size": 2})
    ((stored,),) = execute(ledger, "SELECT options FROM jobs")
    assert json.loads(stored) == {"language": "en", "decoding": {"beam_size": 2}}
    execute(ledger, """UPDATE jobs SET options = '{"later": 1, "decoding": {"beam_size": 2, "later": 1}}'""")
    assert ledger.job_queries.job(job).options == JobOptions(decoding={"beam_size": 2})


def test_a_job_with_a_feature_has_only_steps_of_its_level_and_waits_for_a_worker_of_it(
    manual_worker, ledger, prompt_is_new
):
    plain, job = manual_worker.prepared(1), manual_worker.prepared(2, prompt="Ahoy.", output="s3://out/")
    ledger.workers.report("old", ROLES, "base", "cpu")
    execute(ledger, workers.update().values(feature_level=1))
    assert [ledger.job_queries.job(each).waiting_for for each in (plain, job)] == [
        None,
        "No worker that is new enough for the option prompt serves the model base.",
    ]
    ledger.workers.report("new", ROLES, "base", "cpu")
    assert ledger.job_queries.job(job).waiting_for is None
    claims = manual_worker.claim(limit=8)
    assert sorted(claim.job.options.prompt or "" for claim in claims) == ["", "Ahoy.", "Ahoy."]
    manual_worker.expire()
    assert {attempt.kind for attempt in ledger.job_queries.attempts(job, 9)} == {"transcribe"}
    manual_worker.finish()
    ledger.commits.finish_step(*manual_worker.claim("export"))
    assert (ledger.job_queries.job(job).state, manual_worker.texts(job)) == ("succeeded", ["w0", "w1"])
    kinds = execute(ledger, sa.select(steps.c.kind).distinct().where(steps.c.job_id == job))
    assert {kind for (kind,) in kinds} == {f"{k}/{CURRENT_LEVEL}" for k in (*ROLES[:2], "export", "clean")}
    assert "Ahoy" not in str(execute(ledger, "SELECT options FROM jobs"))


def test_a_job_of_a_later_release_is_listed_and_steered_but_neither_run_nor_read(manual_worker, ledger):
    job, later = manual_worker.prepared(2), CURRENT_LEVEL + 1
    manual_worker.commit(manual_worker.claim())
    manual_worker.claim()
    execute(ledger, f"""UPDATE jobs SET feature_level = {later}, full_options = '{{"task": "later"}}'""")
    execute(ledger, f"UPDATE steps SET kind = 'later/{later}' WHERE state = 'leased'")
    assert manual_worker.expire() == 1
    ledger.workers.report("worker", ROLES, "base", "cpu")
    (listed,) = ledger.job_queries.page(9)
    assert "new enough for its options" in listed.waiting_for
    for read in (ledger.job_queries.transcript, ledger.sessions.read, ledger.playback.recording):
        with pytest.raises(Unavailable, match="later release"):
            read(job)
    ledger.jobs.cancel(job)
    ledger.jobs.retry(job)
    assert manual_worker.count(steps, steps.c.kind == f"prepare/{later}") == 1
    assert manual_worker.claim("prepare") == manual_worker.claim("clean") == []
    assert manual_worker.count(jobs, jobs.c.state == "queued") == 1


def test_a_batch_has_the_level_of_its_highest_row(settings, manual_worker, ledger, prompt_is_new):
    settings = settings.model_copy(update={"source_buckets": ["calls"]})
    client = TestClient(create_app(settings, ledger, open_storage(settings)), "http://127.0.0.1")
    for rows in (["s3://calls/a"], ["s3://calls/a", {"source": "s3://calls/b", "prompt": "Ahoy."}]):
        client.post("/v1/batches", json={"sources": rows}).raise_for_status()
    kinds = execute(ledger, sa.select(steps.c.kind).order_by(steps.c.id))
    assert kinds == [("list",), (f"list/{CURRENT_LEVEL}",)]
    assert manual_worker.claim("list") and manual_worker.claim("list")
