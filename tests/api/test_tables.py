"""A batch's transcripts as one table, and the query parameters that a route refuses."""

import json

import duckdb
import pandas
import pytest

from rig.replies import refusal
from stenopool.formats import segment_table


def test_both_tables_have_one_schema_and_open_in_pandas_and_duckdb(
    client, manual_worker, tmp_path, monkeypatch
):
    monkeypatch.setattr(segment_table, "_ROW_GROUP_BYTES", 1)
    monkeypatch.setattr("stenopool.ledger.queries.batches._ENTRIES_AT_ONCE", 2)
    batch = manual_worker.listed(["a.wav", "b.wav", "c.wav", "d.wav"])
    first, _, third = manual_worker.succeed_next(), manual_worker.fail_next(), manual_worker.succeed_next()
    text = '=1+1 "Grüße" \\n'
    edits = [
        {"op": "set_text", "segment": 1, "text": text},
        {"op": "set_speaker", "segment": 1, "speaker": "Ada"},
    ]
    client.post(f"/v1/jobs/{third}/edits", json={"revision": 0, "edits": edits}).raise_for_status()
    for name in ("jsonl", "parquet"):
        reply = client.get(f"/v1/batches/{batch}/transcripts", params={"format": name})
        assert reply.headers["stenopool-partial"] == "true"
        (tmp_path / f"all.{name}").write_bytes(reply.content)
    lines, parquet = (
        pandas.read_json(tmp_path / "all.jsonl", lines=True),
        pandas.read_parquet(tmp_path / "all.parquet"),
    )
    assert list(lines) == list(parquet) == list(segment_table.COLUMNS)
    assert list(lines.text) == list(parquet.text) == ["w0", text]
    rows = [duckdb.sql(f"FROM '{tmp_path}/all.{name}'").fetchall() for name in ("jsonl", "parquet")]
    shown = (first, "s3://calls/a.wav", "talk.mp3", "base", 0, 1, 1, 2, None, None, "en", "w0", 0.9, "{}")
    shown += (9, 0, None, None, None)
    assert rows[0] == rows[1] and rows[0][0] == shown and (rows[0][1][4], rows[0][1][9]) == (1, "Ada")
    own = json.loads(client.get(f"/v1/jobs/{first}/transcript?format=jsonl").text)
    assert tuple(own.values()) == (first, "s3://bucket/talk.mp3", *shown[2:])


def test_a_batch_without_transcripts_gives_an_empty_table(client, manual_worker, tmp_path):
    reply = client.get(f"/v1/batches/{manual_worker.batch()}/transcripts?format=parquet")
    (tmp_path / "none.parquet").write_bytes(reply.content)
    assert pandas.read_parquet(tmp_path / "none.parquet").shape == (0, len(segment_table.COLUMNS))


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_a_parameter_that_would_have_no_effect_is_refused_but_a_cache_buster_passes(client, manual_worker):
    job = f"/v1/jobs/{manual_worker.prepared(1)}"
    for url, param in {
        f"{job}/transcript?redact=true": "redact",
        f"{job}/transcript?Redact-Terms=Ada": "redact_terms",
        f"{job}/transcript?speaker=A": "speaker",
        f"{job}/audio?start=5": "start",
        "/v1/jobs?q=refund": "q",
        "/v1/jobs?State=failed": "state",
        "/v1/search?q=a&state=failed": "state",
    }.items():
        assert refusal(client.get(url)) == (400, "invalid_parameter", param)
    submitted = client.post("/v1/jobs?model=base", files={"file": ("a.mp3", b"audio")})
    assert "belongs in the body" in submitted.text and len(client.get("/v1/jobs").json()["data"]) == 1
    assert client.get(f"{job}/transcript?format=srt&line_width=20&_=1&t=2&v=3&nocache").status_code == 200
    twice = client.post("/v1/jobs", files={"file": ("a.mp3", b"audio")}, data={"model": ["base", "tiny.en"]})
    assert refusal(twice) == (400, "invalid_option", "model")
