"""An export never goes from redacted back to plain."""

import json

import pytest

from rig import media
from rig.local_server import LocalServer
from rig.servers import eventually


class Bucket:
    """One recording lies in a bucket, and every job of it exports to the same file there."""

    def __init__(self, s3, name, server):
        self.s3, self.name, self.server = s3, name, server

    def job(self, **options):
        output = {"prefix": f"s3://{self.name}/out/", "formats": ["text"]} | options.pop("output", {})
        return self.server.post(
            "/v1/jobs", source=f"s3://{self.name}/talk.wav", output=output, language="en", **options
        )

    def edit(self, job, edit):
        reply = self.server.api.post(f"/v1/jobs/{job['id']}/edits", json={"revision": 0, "edits": [edit]})
        reply.raise_for_status()

    @property
    def exported(self):
        (key,) = (key for key in self.s3.keys(self.name) if key.endswith(".txt"))
        return self.s3.client.get_object(Bucket=self.name, Key=key)["Body"].read().decode()


@pytest.fixture
def bucket(engine, s3, tmp_path):
    name, talk = s3.new_bucket(), media.write(tmp_path / "talk.wav", media.lines(0, 1))
    s3.client.put_object(Bucket=name, Key="talk.wav", Body=talk.read_bytes())
    with LocalServer(tmp_path / "home", engine, source_buckets=name, output_buckets=name) as server:
        yield Bucket(s3, name, server)


def test_an_edit_of_the_plain_job_leaves_the_redacted_export(bucket):
    plain = bucket.job()
    bucket.job(redact_terms="weekly")
    bucket.edit(plain, {"op": "replace", "find": "report", "with": "news"})
    bucket.server.api.post(f"/v1/jobs/{plain['id']}/export").raise_for_status()
    eventually(lambda: bucket.server.api.get(f"/v1/jobs/{plain['id']}").json()["exported_revision"] == 1)
    assert "[REDACTED]" in bucket.exported and "weekly" not in bucket.exported


def test_a_later_plain_job_fails_at_a_redacted_export_whose_job_is_gone(bucket):
    bucket.server.api.delete(f"/v1/jobs/{bucket.job(redact_terms='weekly')['id']}")
    assert bucket.job()["error"]["code"] == "export_conflict" and "weekly" not in bucket.exported


def test_a_later_job_that_redacts_replaces_a_redacted_export(bucket):
    bucket.job(redact_terms="weekly")
    assert (
        bucket.job(redact_terms="weekly,report")["state"] == "succeeded" and "report" not in bucket.exported
    )


def test_a_redaction_reaches_the_exports_of_a_job_that_is_deleted_before_any_worker_looks(
    bucket, monkeypatch
):
    job = bucket.job(redact_terms="report", output={"redacted_audio": True})
    monkeypatch.setattr(bucket.server.ledger.leases, "claim", lambda *_, **__: [])
    bucket.edit(job, {"op": "redact", "start": 0, "end": 5})
    assert bucket.server.api.delete(f"/v1/jobs/{job['id']}").status_code == 204
    assert "weekly" not in bucket.exported
    assert [key for key in bucket.s3.keys(bucket.name) if key.endswith(".redacted.wav")] == []


def test_a_rows_terms_go_along_with_its_batchs(bucket):
    manifest = f"Recording,Hide\ns3://{bucket.name}/talk.wav,report\n"
    fields = {"redact_terms": "weekly", "column": ["Recording=source", "Hide=redact_terms"], "language": "en"}
    fields["output"] = json.dumps({"prefix": f"s3://{bucket.name}/out/", "formats": ["text"]})
    reply = bucket.server.api.post("/v1/batches", files={"file": ("log.csv", manifest)}, data=fields)
    assert bucket.server.wait_until_ended(reply.headers["location"])["state"] == "succeeded"
    assert (
        "morning" in bucket.exported and "weekly" not in bucket.exported and "report" not in bucket.exported
    )
