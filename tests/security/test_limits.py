"""Usage is counted for good, and keys, callers and tenants are held to their limits."""

import csv
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from rig import media
from rig.manual_worker import submission
from rig.processes import stenopool
from rig.replies import refusal
from rig.servers import eventually
from rig.written import finished_job
from stenopool.storage import open_storage
from stenopool.storage.sources import file_source
from stenopool.tenant import Limits
from stenopool_worker.audio.blocks import BlockReader
from stenopool_worker.runtime.worker import Worker

FILE = {"file": ("talk.mp3", b"audio")}


def test_usage_is_a_tenants_own_and_outlives_its_jobs(client_of, manual_worker, ledger):
    client = client_of("sales")
    for tenant in ("sales", "sales", "admin"):
        ledger.jobs.delete(finished_job(manual_worker, "a", "b", tenant=tenant))
    day = str(datetime.now(UTC).date())
    row = {"day": day, "tenant": "sales", "model": "base", "jobs": 2, "audio_seconds": 40.0}
    assert client.get("/v1/usage").json()["data"] == [row]
    assert list(csv.DictReader(client.get("/v1/usage?format=csv").text.splitlines())) == [
        {n: str(v) for n, v in row.items()}
    ]
    assert client.get("/v1/usage?from=2020-01-01&to=2020-12-31").json()["data"] == []


def test_a_job_that_is_cancelled_and_resumed_is_counted_once(client, manual_worker, ledger):
    job_id = manual_worker.prepared(4)
    manual_worker.commit(manual_worker.claim(limit=2))
    ledger.jobs.cancel(job_id)
    ledger.jobs.retry(job_id)
    manual_worker.add_block(*manual_worker.claim("prepare"), 4, 4)
    manual_worker.finish()
    assert [(row["jobs"], row["audio_seconds"]) for row in client.get("/v1/usage").json()["data"]] == [
        (1, 40)
    ]


def test_a_tenant_that_has_used_its_hours_can_submit_no_more(client_of, manual_worker, ledger):
    client = client_of("sales")
    ledger.tenants.set_limits("sales", Limits(audio_hours_per_month=15 / 3600))
    finished_job(manual_worker, "a", tenant="sales")
    ledger.jobs.cancel(client.post("/v1/jobs", files=FILE).json()["id"])
    finished_job(manual_worker, "a", tenant="sales")
    assert refusal(client.post("/v1/jobs", files=FILE))[:2] == (429, "audio_quota_reached")


def test_a_tenant_stores_no_more_than_its_bytes_until_it_deletes_some(client_of, ledger):
    client = client_of("sales")
    ledger.tenants.set_limits("sales", Limits(max_stored_bytes=8))
    place = client.post("/v1/jobs", files=FILE).headers["location"]
    assert refusal(client.post("/v1/jobs", files=FILE))[:2] == (429, "storage_quota_reached")
    client.delete(place)
    assert client.post("/v1/jobs", files=FILE).status_code == 202


@pytest.mark.parametrize(("hours", "status"), [(1, 200), (-1, 401)])
def test_a_key_works_until_it_expires(client_of, hours, status):
    client = client_of("sales", expires_at=datetime.now(UTC) + timedelta(hours=hours))
    assert client.get("/v1/jobs").status_code == status


def test_a_key_has_its_time_of_last_use(client_of, ledger):
    client, _ = client_of("sales"), client_of("legal")
    client.get("/v1/jobs")
    assert [bool(key.last_used_at) for key in ledger.tenants.all_keys()] == [True, False]


@pytest.mark.parametrize("shown", ["", "Bearer wrong"])
def test_callers_without_a_valid_key_are_limited_and_those_with_one_are_not(client_of, shown):
    client = client_of("sales", {"refusals_per_minute": 2})
    assert [client.get("/v1/jobs", headers={"Authorization": shown}).status_code for _ in range(3)] == [
        401,
        401,
        429,
    ]
    assert client.get("/v1/jobs").status_code == 200


def test_an_address_that_is_guessing_is_not_told_when_it_hits_the_first_key(new_client):
    client = new_client(api_key="sesame", refusals_per_minute=2)
    guesses = ("a", "b", "sesame")
    assert [
        client.get("/v1/jobs", headers={"Authorization": f"Bearer {key}"}).status_code for key in guesses
    ][-1] == 429


def test_the_dashboards_polling_uses_none_of_a_tenants_requests(client_of, ledger):
    client = client_of("sales")
    ledger.tenants.set_limits("sales", Limits(requests_per_minute=1))
    assert all(client.get("/v1/jobs", headers={"Stenopool-Dashboard": "1"}).is_success for _ in range(5))
    assert [client.get("/v1/jobs").status_code for _ in range(2)] == [200, 429]


def test_a_stream_ends_when_its_key_is_revoked(idle_fleet):
    tenants = idle_fleet.manual_worker.ledger.tenants
    (key_id, secret), job_id = tenants.create_key("admin"), idle_fleet.manual_worker.prepared(2)
    headers = {"Authorization": f"Bearer {secret}"}
    with idle_fleet.api.stream("GET", f"/v1/jobs/{job_id}/events", headers=headers) as stream:
        tenants.revoke_key(key_id)
        assert b"event: done" not in stream.read()


def test_a_cancelled_job_frees_its_decoder(settings, ledger, base, tmp_path, monkeypatch):
    """Nobody transcribes here, so the recording stays open after its first block."""
    closed, close = [], BlockReader.close
    monkeypatch.setattr(BlockReader, "close", lambda reader: (close(reader), closed.append(reader)))
    monkeypatch.setattr(ledger.leases._scheduler, "_prepare_ahead", 1)
    recording = media.write(tmp_path / "talk.wav", sum([media.lines()] * 3, media.lines()))
    job_id = ledger.jobs.submit(replace(submission(), source=file_source(recording)))
    worker = Worker(settings, ledger, open_storage(settings), ["prepare"], "base", None)
    worker.drain_queue("stenopool.prepare")
    assert ledger.job_queries.job(job_id).state == "running" and not closed
    ledger.jobs.cancel(job_id)
    worker.start()
    try:
        assert eventually(lambda: closed)
    finally:
        worker.stop(0)
        worker.join()


def test_the_commands_show_the_trail_and_the_usage(live_api):
    job_id = live_api.submit(media.SPANISH_SAMPLE)
    live_api.transcript(job_id)
    settings = {"server": live_api.url, "api_key": live_api.key}
    assert "transcript.read" in stenopool("audit", "--job", job_id, **settings).stdout
    assert ",admin,base," in stenopool("usage", "--csv", **settings).stdout
