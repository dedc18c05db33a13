"""Whatever gives or changes content leaves an entry, and the entries hold no content."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial

import pytest
import sqlalchemy as sa

from rig.written import finished_job
from stenopool.ledger.audit import Act, AuditFilter
from stenopool.ledger.schema import audit

FILE = {"file": ("talk.mp3", b"audio")}


def trail(client, **filters):
    return client.get("/v1/audit", params=filters).raise_for_status().json()["data"]


def test_every_route_that_gives_a_word_or_changes_anything_leaves_an_entry(
    client_of, manual_worker, ledger, monkeypatch
):
    client, recorded = client_of("admin", {"llm_url": "http://127.0.0.1:1"}), []
    batch = manual_worker.listed(["a.wav"])
    manual_worker.add_block(*(claims := manual_worker.claim("prepare")), 1, 1)
    manual_worker.commit(manual_worker.claim(), "zebra")
    ids = {"job_id": claims[0].owner, "batch_id": batch}
    record = type(ledger.audit).record
    monkeypatch.setattr(
        type(ledger.audit), "record", lambda *given, **how: recorded.append(1) or record(*given, **how)
    )
    monkeypatch.setattr("stenopool_api.auth.audit_trail.FOLD_SECONDS", 0)
    paths, gave_words = client.get("/openapi.json").json()["paths"], 0
    for method, path in sorted(
        ((m, own) for own in paths for m in paths[own]), key=lambda pair: pair[0] != "get"
    ):
        recorded.clear()
        query = {"q": "zebra"} if "search" in path else {"format": "wav"} if path.endswith("audio") else {}
        reply = client.request(
            method, re.sub("{(.*)}", lambda name: ids.get(name[1], "x"), path), params=query
        )
        gave_words += "zebra" in reply.text
        assert recorded or not (method != "get" or "zebra" in reply.text or path.endswith("audio")), path
    assert gave_words > 5


def test_a_new_route_is_recorded_without_being_named(new_client, monkeypatch):
    from stenopool_api.routes import jobs

    monkeypatch.setattr(jobs, "router", type(jobs.router)())

    @jobs.router.get("/novelty")
    def show_novelty():
        return "words"

    (client := new_client()).get("/v1/novelty")
    assert [entry["action"] for entry in trail(client)] == ["novelty.show"]


def test_the_trail_of_a_job_names_who_did_what_and_outlives_it(client_of):
    client = client_of("sales")
    job_id = client.post("/v1/jobs", files=FILE).json()["id"]
    client.get(f"/v1/jobs/{job_id}/transcript")
    client.delete(f"/v1/jobs/{job_id}")
    assert [
        (one["action"], one["actor"], one["tenant"], one["address"]) for one in trail(client, job=job_id)
    ] == [
        (action, client.key_id, "sales", "testclient")
        for action in ("job.delete", "transcript.read", "job.submit")
    ]


def test_a_tenant_reads_only_its_own_trail_which_shows_an_admins_reading(client_of, manual_worker):
    sales, legal, admin = map(client_of, ("sales", "legal", "admin"))
    job_id = finished_job(manual_worker, "a", tenant="sales")
    admin.get(f"/v1/jobs/{job_id}/transcript")
    assert [one["actor"] for one in trail(sales, job=job_id)] == [admin.key_id] and not trail(
        legal, job=job_id
    )
    assert legal.get("/v1/audit?tenant=sales").status_code == 403


def test_no_entry_holds_a_word_of_a_query_or_an_edit(client, manual_worker):
    job_id = finished_job(manual_worker, "zebra")
    client.get("/v1/search?q=zebra")
    client.post(
        f"/v1/jobs/{job_id}/edits", json={"revision": 0, "edits": [{"op": "redact", "find": "zebra"}]}
    )
    assert [one["action"] for one in trail(client)] == ["transcript.edit", "transcript.search"]
    assert "zebra" not in client.get("/v1/audit").text


def test_polling_through_two_processes_makes_one_entry(new_client, manual_worker):
    job_id = finished_job(manual_worker, "a")
    for client in [new_client(), new_client()] * 3:
        client.get(f"/v1/jobs/{job_id}/session")
    assert len(trail(client)) == 1


def test_reads_at_the_same_moment_make_one_entry(ledger):
    acts = [Act("ada", "sales", "audio.read", address=f"10.0.0.{number}") for number in range(20)]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(partial(ledger.audit.record, folds=True), [act for act in acts for _ in range(4)]))
    assert len(ledger.audit.page(AuditFilter(), 100).data) == len(acts)


def test_a_refused_request_leaves_no_entry(client):
    assert client.post("/v1/jobs", json={}).status_code == 400 and trail(client) == []


@pytest.mark.parametrize(
    ("method", "part"), [("GET", "/transcript"), ("GET", "/events"), ("GET", "/session"), ("DELETE", "")]
)
def test_nothing_is_served_or_changed_if_its_entry_cannot_be_written(
    client, manual_worker, ledger, method, part
):
    job_id = finished_job(manual_worker, "zebra")
    with ledger.database.writing() as tx:
        tx.sql.execute(sa.text("ALTER TABLE audit RENAME TO away"))
    reply = type(client)(client.app, "http://127.0.0.1", raise_server_exceptions=False).request(
        method, f"/v1/jobs/{job_id}{part}"
    )
    assert reply.is_server_error and "zebra" not in reply.text and ledger.job_queries.job(job_id)


def test_changes_to_keys_and_tenants_are_recorded(client_of, ledger):
    client = client_of("admin")
    ledger.tenants.revoke_key(key_id := ledger.tenants.create_key("sales")[0])
    ledger.tenants.renew_webhook_secret("sales")
    assert [(one["action"], one["target"]) for one in trail(client, tenant="sales")] == [
        ("tenant.renew_secret", None),
        ("key.revoke", key_id),
        ("key.create", key_id),
    ]


def test_pages_give_each_entry_once(ledger):
    for number in range(5):
        ledger.audit.record(Act(str(number), "admin", "job.submit"))
    pages = [ledger.audit.page(AuditFilter(), 2)]
    while pages[-1].next_cursor:
        pages.append(ledger.audit.page(AuditFilter(), 2, pages[-1].next_cursor))
    assert [entry.actor for page in pages for entry in page.data] == list("43210")


@pytest.mark.parametrize(("age", "left"), [(timedelta(days=1), 1), (timedelta(seconds=-1), 0)])
def test_retention_removes_only_old_entries(ledger, manual_worker, age, left):
    ledger.audit.record(Act("ada", "admin", "job.submit"))
    ledger.audit.delete_older_than(age)
    assert manual_worker.count(audit) == left
