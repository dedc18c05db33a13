"""One tenant's slow servers hold up nobody else."""

from dataclasses import replace

import pytest

from rig import media
from rig.local_server import LocalServer
from rig.manual_worker import submission
from rig.scripted import ScriptedEngine
from rig.servers import eventually
from stenopool.ledger.jobs.lifecycle import insert_jobs
from stenopool.ledger.outbox import add_webhook
from stenopool.ledger.schema import steps
from stenopool.pipeline.levels import CURRENT_LEVEL
from stenopool.storage.sources import Source, file_source
from stenopool_worker.steps import notify


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setattr(notify, "TIMEOUT_SECONDS", 3600)
    with LocalServer(tmp_path, ScriptedEngine(), allow_hosts="127.0.0.1", grace_seconds=0) as server:
        server.ledger.tenants.create_key("slow")
        server.api.headers["Authorization"] = f"Bearer {server.ledger.tenants.create_key('quick')[1]}"
        yield server


@pytest.fixture
def clip(tmp_path):
    return media.write(tmp_path / "clip.wav", media.lines(0, 1))


def dripping_job(server, web_server):
    slow = submission(tenant="slow", model="model")
    return server.ledger.jobs.submit(replace(slow, source=Source(web_server.drip("/drip"))))


def test_others_go_on_beside_dripping_sources_and_hanging_receivers(server, web_server, clip):
    slow = [dripping_job(server, web_server) for _ in range(60)]
    with server.ledger.database.writing() as tx:
        for job in slow:
            add_webhook(tx, "slow", web_server.hang("/hang"), "failed", job, {})
    for path in ("/drip", "/hang"):
        web_server.wait_for_requests(path, 5)
    source, hook = web_server.serve("/clip.wav", clip.read_bytes()), web_server.serve("/hook", 200)
    assert server.post("/v1/jobs", source=source, webhook_url=hook)["state"] == "succeeded"
    web_server.wait_for_requests("/hook")
    assert len(web_server.open_requests) <= 17
    for job in slow:
        server.ledger.jobs.delete(job)
    eventually(lambda: not web_server.open_requests)


def test_a_cancel_ends_a_download_and_leaves_nothing_stored(server, web_server):
    job = dripping_job(server, web_server)
    eventually(lambda: web_server.open_requests)
    server.ledger.jobs.cancel(job)
    eventually(lambda: not web_server.open_requests)
    eventually(lambda: not any(server.settings.home.rglob("*.part")))
    assert server.ledger.job_queries.attempts(job, 9) == []


def test_a_step_that_runs_alone_does_not_wait_for_a_download(server, web_server, clip):
    dripping_job(server, web_server)
    eventually(lambda: web_server.open_requests)
    job = replace(submission(model="model"), name=clip.name, source=file_source(clip))
    with server.ledger.database.writing() as tx:
        insert_jobs(tx, [job], CURRENT_LEVEL)
        tx.sql.execute(steps.update().where(steps.c.job_id == job.id).values(attempts=2))
    assert server.ended(job.id).state == "succeeded" and web_server.open_requests
