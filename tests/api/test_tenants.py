import pytest

from rig.replies import refusal
from stenopool.errors import TooMany
from stenopool.ledger.schema import keys
from stenopool.tenant import Limits
from stenopool_api.auth.rate_limit import RateLimiter

FILE = {"file": ("talk.mp3", b"audio")}
OPEN = ("/healthz", "/readyz")


@pytest.fixture(autouse=True)
def _each_request_comes_later(monkeypatch):
    monkeypatch.setattr("stenopool_api.auth.key_cache._FRESH_SECONDS", 0)


@pytest.fixture
def client_of(new_client, ledger):
    def client(tenant, **limits):
        made = new_client(source_buckets="calls", output_buckets="out", refusals_per_minute=10_000)
        made.headers["Authorization"] = f"Bearer {ledger.tenants.create_key(tenant)[1]}"
        if limits:
            ledger.tenants.set_limits(tenant, Limits(**limits))
        return made

    return client


def test_every_route_gives_nothing_without_a_key_or_with_another_tenants(client_of, manual_worker):
    owner, other, admin = client_of("legal"), client_of("sales"), client_of("admin")
    fields = {"webhook_url": "https://hooks.example/legal", "language": "en"}
    job = owner.post("/v1/jobs", files=FILE, data=fields).json()["id"]
    manual_worker.add_block(*manual_worker.claim("prepare"), 1, 1)
    manual_worker.finish()
    batch = manual_worker.listed(["legal.wav"], tenant="legal")
    ids = {"job_id": job, "batch_id": batch, "webhook_id": manual_worker.ledger.outbox.page(1)[0].id}
    telling = [*ids.values(), "legal", "talk.mp3", "w0", owner.get("/v1/tenant").json()["webhook_secret"]]
    manual_worker.ledger.workers.report("legal-gpu", ["transcribe"], "base", "cuda")
    before = [owner.get(path).text for path in ("/v1/jobs", "/v1/batches", "/v1/webhooks")]
    routes = [
        (m, path) for path, methods in other.get("/openapi.json").json()["paths"].items() for m in methods
    ]
    assert len(routes) > 25
    for method, path in (route for route in routes if route[1] not in OPEN):
        url, named = (
            path.format(name="base", speaker_id="s", watch_id="w", **ids),
            any(f"{{{name}}}" in path for name in ids),
        )
        for shown in ("", "Bearer steno_wrong", "Basic c2FsZXM6"):
            assert other.request(method, url, headers={"Authorization": shown}).status_code == 401, path
        for query in ({}, {"id": job}, {"job": job}, {"batch": batch}, {"name": "talk"}, {"q": "w0"}):
            reply = other.request(method, url, params=query)
            told = reply.text.replace(url.split("/")[3], "") if named else reply.text
            assert not [secret for secret in telling if secret in told], path
            is_misplaced = query and "this route takes" in reply.text  # That is said of any id alike.
            assert reply.status_code == 404 or is_misplaced or not named, path
        if method == "get" and named:  # The same request does give something to those who may ask.
            assert owner.get(url).status_code == admin.get(url).status_code in (200, 202), path
    assert before == [owner.get(path).text for path in ("/v1/jobs", "/v1/batches", "/v1/webhooks")]
    assert all(job in listed or batch in listed for listed in before) and job in admin.get("/v1/jobs").text


def test_a_key_is_stored_hashed_and_stops_when_revoked(client, ledger):
    assert client.get("/v1/jobs").status_code == 200
    key_id, secret = ledger.tenants.create_key("sales")
    with ledger.database.reading() as sql:
        assert secret[6:-4] not in str(sql.execute(keys.select()).all())
    statuses = [client.get("/v1/jobs", headers={"Authorization": f"Bearer {secret}"}).status_code]
    ledger.tenants.revoke_key(key_id)
    statuses += [
        client.get("/v1/jobs", headers=h).status_code for h in ({"Authorization": f"Bearer {secret}"}, {})
    ]
    assert statuses == [200, 401, 401]


def test_the_first_key_is_an_admins(new_client):
    client = new_client(api_key="sesame")
    assert client.get("/v1/tenant", headers={"Authorization": "Bearer sesam"}).status_code == 401
    assert client.get("/v1/tenant", headers={"Authorization": "Bearer sesame"}).json()["admin"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "pages.example"},
        {"Origin": "https://pages.example"},
        {"Origin": "http://127.0.0.1:3000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_without_a_key_other_sites_pages_are_refused(client, headers):
    assert refusal(client.get("/v1/jobs", headers=headers))[:2] == (403, "key_required")
    assert client.get("/v1/jobs", headers={"Origin": "http://127.0.0.1"}).status_code == 200


def test_tenants_share_no_idempotency_key(client_of):
    replies = [
        client_of(name).post("/v1/jobs", files=FILE, headers={"Idempotency-Key": "k"}) for name in "ab"
    ]
    assert [reply.json()["tenant"] for reply in replies] == ["a", "b"]


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"prefix": "s3://calls/legal"}, "source_not_allowed"),
        ({"prefix": "s3://calls/sales-secret"}, "source_not_allowed"),
        ({"prefix": "s3://calls/sales/../legal"}, "invalid_prefix"),
        ({"prefix": "s3://elsewhere/"}, "source_not_allowed"),
        ({"sources": ["s3://calls/legal/a.wav"]}, "source_not_allowed"),
        ({"sources": [{"source": "s3://calls/sales/a.wav", "priority": 1}]}, "priority_not_allowed"),
        (
            {"sources": [{"source": "s3://calls/sales/a.wav", "output": "s3://out/legal"}]},
            "output_not_allowed",
        ),
        ({"prefix": "s3://calls/sales", "output": "s3://calls/sales"}, "output_not_allowed"),
        ({"prefix": "s3://calls/sales", "webhook_url": "http://10.0.0.1/"}, "address_not_allowed"),
    ],
)
def test_a_tenant_stays_within_its_own_limits_and_the_servers(client_of, fields, code):
    buckets = {"source_buckets": ["calls/sales", "elsewhere"], "output_buckets": ["out/sales"]}
    client = client_of("sales", max_priority=-5, **buckets)
    assert refusal(client.post("/v1/batches", json=fields))[1] == code
    allowed = client.post("/v1/batches", json={"prefix": "s3://calls/sales", "output": "s3://out/sales"})
    assert allowed.json()["options"]["priority"] == -5


@pytest.mark.parametrize(
    ("path", "fields"),
    [
        ("/v1/jobs", {"source": "s3://calls/own/uploads/job_1/source"}),
        ("/v1/batches", {"prefix": "s3://calls/own/work"}),
        ("/v1/batches", {"prefix": "s3://calls/a", "output": "s3://calls/own/uploads/job_1"}),
        ("/v1/batches", {"prefix": "s3://calls/a", "output": "s3://calls/"}),
    ],
)
def test_the_servers_own_storage_is_no_source_and_no_output(s3, new_client, path, fields):
    client = new_client(source_buckets="calls", output_buckets="calls", storage_url="s3://calls/own")
    assert "the server's own storage" in client.post(path, json=fields).json()["error"]["message"]


def test_a_full_queue_is_refused_until_a_job_ends(client_of, stored):
    client, once = client_of("sales", max_queued_jobs=2, source_buckets=["calls"]), {"Idempotency-Key": "k"}
    job = client.post("/v1/jobs", files=FILE, headers=once).json()["id"]
    assert client.post("/v1/batches", json={"prefix": "s3://calls/"}).status_code == 202
    for path in ("/v1/jobs", "/v1/batches", "/v1/audio/transcriptions"):
        reply = client.post(path, files=FILE)
        assert (refusal(reply)[:2], reply.headers["retry-after"], len(stored())) == (
            (429, "queue_full"),
            "10",
            1,
        )
    assert client.post("/v1/jobs", files=FILE, headers=once).json()["id"] == job
    client.post(f"/v1/jobs/{job}/cancel")
    assert client.post("/v1/jobs", files=FILE).status_code == 202
    assert client.post(f"/v1/jobs/{job}/retry").status_code == 429


def test_too_many_requests_are_told_when_to_return(client_of):
    client = client_of("sales", requests_per_minute=2)
    replies = [client.get("/v1/jobs") for _ in range(3)]
    assert [reply.status_code for reply in replies] == [200, 200, 429]
    assert 0 < int(replies[2].headers["retry-after"]) <= 30


def test_the_rate_recovers_evenly_and_for_each_tenant_alone():
    now, waits = 0, []
    rates = RateLimiter(lambda: now)
    for now, tenant in [(0, "a"), (0, "a"), (0, "a"), (1, "a"), (1, "b"), (20, "a"), (20, "a")]:  # noqa: B007
        try:
            waits.append(rates.admit(tenant, 3))
        except TooMany as error:
            waits.append(error.retry_after)
    assert waits == [None, None, None, 19, None, None, 20]
