import csv
import io

import pytest

from rig.replies import refusal


@pytest.fixture
def client(new_client):
    return new_client(source_buckets="calls", output_buckets="out")


@pytest.mark.parametrize(
    ("last_row", "status", "start"),
    [
        ("s3://calls/b.wav;Klingon", 400, "Line 4: language"),
        ("s3://other/b.wav;de", 403, "Line 4: s3://other/b.wav is outside"),
        (";de", 400, "Line 4: A source is"),
        ("http://me:secret@10.0.0.1/b.wav?sig=secret;de", 403, "Line 4: 10.0.0.1 is not a public"),
    ],
)
def test_a_bad_row_is_named_and_nothing_starts(client, stored, last_row, status, start):
    manifest = f"source;language\ns3://calls/a.wav;de\n\n{last_row}\n"
    reply = client.post("/v1/batches", files={"file": ("calls.csv", manifest)})
    assert reply.status_code == status and reply.json()["error"]["message"].startswith(start)
    assert (client.get("/v1/batches").json()["data"], stored(), "secret" in reply.text) == ([], [], False)


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({}, "invalid_batch"),
        ({"prefix": "s3://calls/", "sources": []}, "invalid_batch"),
        ({"sources": "s3://calls/a.wav"}, "invalid_batch"),
        ({"sources": []}, "no_recordings"),
        ({"sources": [7]}, "invalid_source"),
        ({"sources": ["s3://calls/a.wav"], "include": "*.wav"}, "invalid_option"),
        ({"sources": ["s3://calls/" + "a" * 1025]}, "invalid_source"),
        (
            {
                "output": "s3://out/",
                "sources": ["s3://calls/a", {"source": "s3://calls/a", "task": "translate"}],
            },
            "invalid_batch",
        ),
        ({"prefix": "/srv/calls"}, "invalid_prefix"),
        ({"prefix": "s3://calls/", "output": "results"}, "invalid_option"),
        ({"prefix": "s3://calls/", "inclde": "*.wav"}, "invalid_option"),
    ],
)
def test_a_malformed_batch_is_refused(client, fields, code):
    assert refusal(client.post("/v1/batches", json=fields))[:2] == (400, code)


def test_a_manifest_past_its_limits_is_refused(client, stored, monkeypatch):
    monkeypatch.setattr("stenopool.manifest.MAX_ROWS", 2)
    monkeypatch.setattr("stenopool.manifest.MAX_MANIFEST_BYTES", 100)
    for manifest in ("s3://calls/a\n" * 3, "\n" * 101):
        assert refusal(client.post("/v1/batches", files={"file": manifest}))[:2] == (
            413,
            "manifest_too_large",
        )
    assert stored() == []


def test_an_idempotency_key_gives_the_same_batch(client, stored):
    def submit(name):
        return client.post(
            "/v1/batches", json={"sources": [f"s3://calls/{name}"]}, headers={"Idempotency-Key": "k"}
        )

    assert submit("a").json()["id"] == submit("a").json()["id"] and len(stored()) == 1
    assert refusal(submit("b"))[:2] == (409, "idempotency_key_reused") and len(stored()) == 1


def test_a_small_batch_is_steered_with_no_worker(client, manual_worker):
    place = f"/v1/batches/{manual_worker.listed('abc')}"
    assert refusal(client.post(f"{place}/retry"))[:2] == (409, "batch_not_retryable")
    states = [client.post(f"{place}/{action}").json()["state"] for action in ("cancel", "retry", "cancel")]
    assert states == ["cancelled", "queued", "cancelled"]
    assert (client.delete(place).status_code, client.get("/v1/jobs").json()["data"]) == (204, [])


def test_entries_are_paged_and_no_cell_of_the_report_can_run(client, manual_worker):
    batch = manual_worker.listed(['a";=1+1', "Grüße", "gone"])
    failed = manual_worker.fail_next("=cmd|' /c calc'!A0")
    manual_worker.succeed_next()
    client.delete(f"/v1/jobs/{manual_worker.claim('prepare')[0].owner}")
    first = client.get(f"/v1/batches/{batch}/entries?limit=2").json()
    second = client.get(f"/v1/batches/{batch}/entries", params={"cursor": first["next_cursor"]}).json()
    assert [entry["state"] for entry in first["data"] + second["data"]] == ["failed", "succeeded", None]
    rows = list(
        csv.DictReader(io.StringIO(client.get(f"/v1/batches/{batch}/report").content.decode("utf-8-sig")))
    )
    assert [(row["source"][11:], row["state"], row["duration"]) for row in rows] == [
        ('a";=1+1', "failed", ""),
        ("Grüße", "succeeded", "10.0"),
        ("gone", "deleted", ""),
    ]
    assert (
        rows[0]["error_code"].startswith("'=")
        and client.get(f"/v1/batches/{batch}").json()["state"] == "failed"
    )
    chosen = client.get("/v1/jobs", params={"batch": batch, "error": "=cmd|' /c calc'!A0", "name": "TALK."})
    assert [job["id"] for job in chosen.json()["data"]] == [failed]
    assert client.get("/v1/jobs?name=%25").json()["data"] == []


def test_a_preview_names_each_columns_meaning_and_queues_nothing(client):
    table = {"file": ("calls.csv", b"url,Redact?,agent\nhttps://example.com/a.wav,card,Ada\n")}
    unclear = client.post("/v1/batches/preview", files=table).json()
    told = client.post("/v1/batches/preview", files=table, data={"column": "Redact?=redact"}).json()
    assert told == {
        "columns": {"url": "source", "Redact?": "redact", "agent": "metadata"},
        "rows": 1,
        "error": None,
    }
    assert unclear["columns"]["url"] == "source" and client.get("/v1/batches").json()["data"] == []
