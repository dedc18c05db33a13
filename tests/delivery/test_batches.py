"""Listing and export, against an S3 server."""

import json

import pytest
from botocore.stub import Stubber

from rig.manual_worker import ManualWorker
from rig.servers import eventually
from stenopool.errors import StenopoolError
from stenopool.ledger.queue.steps import is_kind
from stenopool.ledger.schema import steps
from stenopool.pipeline.step_kinds import PREPARE, TRANSCRIBE
from stenopool.storage.s3 import client
from stenopool.storage.user_buckets import describe_source
from stenopool.tenant import Limits
from stenopool_worker.steps import listing


def test_an_export_never_replaces_what_is_not_ours_and_a_retry_only_exports(server, s3, bucket, clip):
    for key, body in {"in/a.m4a": clip, "in/a.m4a.srt": b"made by hand"}.items():
        s3.client.put_object(Bucket=bucket, Key=key, Body=body)
    output = {"prefix": f"s3://{bucket}/in", "formats": "JSON, srt", "line_width": 12}
    batch = server.post("/v1/batches", prefix=f"s3://{bucket}/in", output=output)
    assert [(cause["code"], "is left alone" in cause["message"]) for cause in batch["failures"]] == [
        ("export_failed", True)
    ]
    assert s3.client.get_object(Bucket=bucket, Key="in/a.m4a.srt")["Body"].read() == b"made by hand"
    for key in ("in/a.m4a.srt", "in/a.m4a"):
        s3.client.delete_object(Bucket=bucket, Key=key)
    server.api.post(f"/v1/batches/{batch['id']}/retry")
    assert server.wait_until_ended(f"/v1/batches/{batch['id']}")["state"] == "succeeded"
    lines = s3.client.get_object(Bucket=bucket, Key="in/a.m4a.srt")["Body"].read().decode().splitlines()
    assert lines[2].startswith("The old") and len(lines[2]) <= 12
    assert ManualWorker(server.ledger).count(steps, is_kind(PREPARE, TRANSCRIBE)) == 2


def test_a_missing_bucket_fails_the_export_and_leaves_the_transcript(server, web_server, clip):
    job = server.post("/v1/jobs", source=web_server.serve("/a.m4a", clip), output="s3://absent/")
    assert job["error"]["code"] == "export_failed"
    assert server.api.get(f"/v1/jobs/{job['id']}/transcript").json()["partial"] is False


def test_each_row_of_a_manifest_has_its_own_options(server, s3, web_server, bucket, clip, monkeypatch):
    monkeypatch.setattr(listing, "PAGE", 1)
    s3.client.put_object(Bucket=bucket, Key="a.m4a", Body=clip)
    manifest = (
        f"Source;Timestamps;Case\r\nS3://{bucket}/a.m4a;None;7\r\n{web_server.serve('/b.m4a', clip)};;\r\n"
    )
    reply = server.api.post(
        "/v1/batches", files={"file": ("x.csv", manifest)}, data={"metadata": '{"team": 1}'}
    )
    assert server.wait_until_ended(reply.headers["location"])["state"] == "succeeded"
    found = [
        (j["name"], j["options"]["timestamps"], j["metadata"])
        for j in server.api.get("/v1/jobs").json()["data"]
    ]
    assert found == [("b.m4a", "word", {"team": 1}), ("a.m4a", "none", {"team": 1, "case": "7"})]
    assert server.api.delete(reply.headers["location"]).status_code == 204
    assert [*server.storage.folders("manifests/"), *server.storage.folders("uploads/")] == []


def test_a_listing_of_over_two_pages_is_whole(server, s3, bucket):
    keys = [f"in/{number:04}.txt" for number in range(2100)]
    for key in keys:
        s3.client.put_object(Bucket=bucket, Key=key, Body=b"text")
    batch = server.post("/v1/batches", prefix=f"s3://{bucket}/in/")
    assert (batch["skipped"]["not_media"], batch["error"]["code"]) == (2100, "no_recordings")
    report = server.api.get(f"/v1/batches/{batch['id']}/report").text.splitlines()
    assert [line.split('"')[1] for line in report[1:]] == [f"s3://{bucket}/{key}" for key in keys]


def test_a_batch_is_fed_in_as_its_tenant_has_room(server, web_server):
    server.ledger.tenants.set_limits("sales", Limits(max_queued_jobs=2))
    server.api.headers["Authorization"] = f"Bearer {server.ledger.tenants.create_key('sales')[1]}"
    queued = []

    def note_and_refuse(handler):
        queued.append(server.ledger.tenants.all("sales")[0].queued_jobs)
        handler.send_error(404)

    batch = server.post("/v1/batches", sources=[web_server.serve("/a.mp3", note_and_refuse)] * 5)
    assert eventually(lambda: len(queued) == 5) and max(queued) <= 2 and batch["counts"]["failed"] == 5


@pytest.mark.parametrize(
    ("code", "kind"), [("InvalidRequest", "invalid_source"), ("ExpiredToken", "storage_unavailable")]
)
def test_a_bare_400_is_final_or_not_by_its_real_cause(s3, code, kind):
    with Stubber(client()) as stub, pytest.raises(StenopoolError) as refused:
        stub.add_client_error("head_object", "400")
        stub.add_client_error("get_object", code)
        describe_source("s3://calls/encrypted.wav")
    assert refused.value.code == kind


def test_a_manifest_or_a_new_export_format_transcribes_nothing_twice(server, s3, bucket, clip):
    def submit(case=1, **fields):
        parts = [
            {"source": f"s3://{bucket}/a.m4a", "metadata": {"case": case}} | p for p in ({}, {"end": 2.5})
        ]
        batch = server.post("/v1/batches", sources=parts, **fields)
        assert batch["state"] == "succeeded", batch
        return batch["total"], batch["skipped"]["unchanged"], f"/v1/batches/{batch['id']}"

    def exported(name):
        return s3.client.get_object(Bucket=bucket, Key=f"out/{bucket}/{name}")["Body"].read()

    s3.client.put_object(Bucket=bucket, Key="a.m4a", Body=clip)
    output = {"prefix": f"s3://{bucket}/out/", "formats": ["json"]}
    assert [submit(output=output)[:2], submit(output=output)[:2]] == [(2, 0), (0, 2)]
    *counts, place = submit(case=2, output=output | {"formats": ["srt", "docx"]})
    assert (
        counts == [0, 2] and b"bridge" in exported("a.m4a.srt") and exported("a.m4a.0-2.5.docx")[:2] == b"PK"
    )
    whole = server.api.get(f"{place}/entries").json()["data"][0]
    assert (whole["metadata"], whole["exports"][0]) == ({"case": 2}, f"{output['prefix']}{bucket}/a.m4a.srt")
    assert {json.loads(row)["metadata"] for row in server.api.get(f"{place}/transcripts").iter_lines()} == {
        '{"case":2}'
    }
    erase = {"revision": 0, "edits": [{"op": "redact", "start": 0, "end": whole["duration"]}]}
    server.api.post(f"/v1/jobs/{whole['job_id']}/edits", json=erase).raise_for_status()
    eventually(lambda: b"bridge" not in exported("a.m4a.srt") + exported("a.m4a.json"))
    s3.client.put_object(Bucket=bucket, Key="a.m4a", Body=clip + bytes(8))
    assert submit(output=output | {"prefix": f"s3://{bucket}/new/"})[:2] == (2, 0)


def test_an_unchanged_redacted_export_replaces_what_another_job_wrote_since(server, s3, bucket, clip):
    s3.client.put_object(Bucket=bucket, Key="in/a.m4a", Body=clip)
    where = {"prefix": f"s3://{bucket}/in/", "output": {"prefix": f"s3://{bucket}/out/", "formats": ["json"]}}
    for case, terms in enumerate([["bridge"], ["zebra"], ["bridge"]]):
        batch = server.post("/v1/batches", **where, redact_terms=terms, metadata={"case": case})
        exported = json.load(s3.client.get_object(Bucket=bucket, Key="out/a.m4a.json")["Body"])
        assert ("bridge" in exported["text"], exported["metadata"]) == (case == 1, {"case": case})
    assert batch["skipped"]["unchanged"] == 1


def test_a_retry_takes_the_object_that_has_replaced_a_broken_one(server, s3, bucket, clip):
    s3.client.put_object(Bucket=bucket, Key="in/a.m4a", Body=bytes(999))
    order = {"prefix": f"s3://{bucket}/in", "output": f"s3://{bucket}/out", "spelling": {"old": "olde"}}
    batch = server.post("/v1/batches", **order)
    assert [cause["code"] for cause in batch["failures"]] == ["unreadable_media"]
    s3.client.put_object(Bucket=bucket, Key="in/a.m4a", Body=clip)
    server.api.post(f"/v1/batches/{batch['id']}/retry")
    assert server.wait_until_ended(f"/v1/batches/{batch['id']}")["state"] == "succeeded"
    assert b"olde" in s3.client.get_object(Bucket=bucket, Key="out/a.m4a.json")["Body"].read()
    assert server.post("/v1/batches", **order)["skipped"]["unchanged"] == 1


def test_two_prefixes_with_one_output_do_not_overwrite_each_other(server, s3, bucket, clip):
    def batch_of(folder, **more):
        s3.client.put_object(Bucket=bucket, Key=f"{folder}/a.m4a", Body=clip)
        return server.post("/v1/batches", prefix=f"s3://{bucket}/{folder}", **more)

    output = f"s3://{bucket}/out"
    batch_of("third")  # Its transcript is there already, so only an export is missing.
    assert batch_of("first", output=output)["state"] == "succeeded"
    for folder in ("second", "third"):
        assert [cause["code"] for cause in batch_of(folder, output=output)["failures"]] == ["export_conflict"]
    kept = json.load(s3.client.get_object(Bucket=bucket, Key="out/a.m4a.json")["Body"])
    assert kept["source"] == f"s3://{bucket}/first/a.m4a"
    assert batch_of("first", output=output, redo=True)["state"] == "succeeded"
