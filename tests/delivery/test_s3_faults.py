"""What S3 answers decides whether a job waits or fails, as its documentation has it."""

import os

import pytest

from rig.manual_worker import ManualWorker
from rig.servers import eventually
from stenopool.errors import Outage, StenopoolError, Unavailable
from stenopool.storage import s3 as s3_module
from stenopool.storage import user_buckets
from stenopool.storage.exports import ExportOrigin
from stenopool.storage.s3 import S3Storage, Upload
from stenopool.storage.user_buckets import ExportOwner, describe_source, list_page, read_source, write_export

OWNER = ExportOwner("job_1", lambda job_id: ExportOrigin(f"s3://sources/{job_id}"))


@pytest.fixture(autouse=True)
def _behave_afterwards(s3):
    yield
    s3.behave()


@pytest.fixture
def requests(s3, bucket):
    """Give a function for each kind of request to a user's bucket."""
    etag = s3.client.put_object(Bucket=bucket, Key="a", Body=b"audio")["ETag"]
    url = f"s3://{bucket}/a"
    return [
        lambda: describe_source(url),
        lambda: read_source(url, etag, 0, 5),
        lambda: list_page(url, "", 1),
        lambda: write_export(f"{url}.txt", [b"text"], "text/plain", OWNER),
    ]


@pytest.fixture(params=["s3", "seaweedfs"])
def any_s3(request, monkeypatch):
    server = request.getfixturevalue(request.param)
    monkeypatch.setattr(s3_module, "_client", lambda: server.client)
    return server


@pytest.mark.parametrize(
    ("status", "code", "passes"),
    [
        (403, "InvalidAccessKeyId", True),
        (403, "SignatureDoesNotMatch", True),
        (403, "RequestTimeTooSkewed", True),
        (400, "KMS.ThrottlingException", True),
        (400, "ExpiredToken", True),
        (403, "AccessDenied", False),
        (400, "KMS.DisabledException", False),
        (301, "PermanentRedirect", False),
        (405, "MethodNotAllowed", False),
        (501, "NotImplemented", False),
    ],
)
def test_an_error_is_an_outage_only_if_it_may_pass(s3, requests, status, code, passes):
    s3.behave(error_share=1, status=status, code=code)
    for request in requests:
        with pytest.raises(StenopoolError) as raised:
            request()
        assert isinstance(raised.value, Unavailable) == passes
        assert not passes or code in raised.value.summary


def test_no_charges_are_accepted_unasked(s3, requests):
    s3.behave(error_share=1, status=403, code="AccessDenied", unless="x-amz-request-payer")
    with pytest.raises(StenopoolError, match="STENOPOOL_REQUESTER_PAYS_BUCKETS"):
        requests[0]()


def test_charges_are_accepted_for_a_bucket_that_is_listed(s3, bucket, requests, monkeypatch):
    monkeypatch.setenv("STENOPOOL_REQUESTER_PAYS_BUCKETS", f"other,{bucket}")
    monkeypatch.setattr(user_buckets, "_paid_buckets", user_buckets._paid_buckets.__wrapped__)
    s3.behave(error_share=1, status=403, code="AccessDenied", unless="x-amz-request-payer")
    for request in requests:
        request()
    assert (
        s3.client.get_object(Bucket=bucket, Key="a.txt", RequestPayer="requester")["Body"].read() == b"text"
    )


def test_an_unfinished_upload_is_removed_where_only_a_whole_key_lists_it(s3, bucket, monkeypatch):
    storage, listed = S3Storage(f"s3://{bucket}"), S3Storage._unfinished
    monkeypatch.setattr(
        S3Storage, "_unfinished", lambda self, path: [u for u in listed(self, path) if u[0] == path]
    )
    monkeypatch.setattr(Upload, "_abort", lambda self: None)  # A killed process aborts nothing.
    with pytest.raises(KeyError), storage.writer("uploads/job/source") as write:
        write(bytes(17 * 2**20))
        raise KeyError
    assert (
        list(storage.folders("uploads/")) == ["job"]
        and s3.client.list_multipart_uploads(Bucket=bucket)["Uploads"]
    )
    storage.delete_folder("uploads/job/")
    assert not s3.client.list_multipart_uploads(Bucket=bucket).get("Uploads") and s3.keys(bucket) == []


def test_a_wrong_key_on_a_real_server_is_an_outage(seaweedfs, monkeypatch):
    url = f"s3://{seaweedfs.new_bucket()}/a"
    monkeypatch.setenv("AWS_ENDPOINT_URL", seaweedfs.url)
    monkeypatch.setattr(s3_module, "_client", s3_module._client.__wrapped__)
    for name in ("AWS_SECRET_ACCESS_KEY", "AWS_ACCESS_KEY_ID"):
        monkeypatch.setenv(name, "rotated")
        with pytest.raises(Outage) as outage:
            describe_source(url)
        assert "refuses the server's credentials" in outage.value.summary


def test_an_outage_shows_on_a_job_and_its_batch_and_fails_neither(server, s3, bucket, clip):
    s3.client.put_object(Bucket=bucket, Key="in/a.m4a", Body=clip)
    refusal = {"error_share": 1, "status": 403, "code": "InvalidAccessKeyId"}
    said = "S3 refuses the server's credentials (InvalidAccessKeyId)."
    s3.behave(**refusal)
    place = server.api.post("/v1/batches", json={"prefix": f"s3://{bucket}/in/"}).headers["location"]
    eventually(lambda: server.api.get(place).json()["waiting_for"] == said)
    s3.behave(**refusal, only_if="a.m4a")
    eventually(lambda: [job.waiting_for for job in server.ledger.job_queries.page(9)] == [said])
    assert server.api.get(place).json()["waiting_for"] == said
    s3.behave()
    ManualWorker(server.ledger).backdate("ready_at")
    ended = server.wait_until_ended(place)
    assert (ended["state"], ended["waiting_for"]) == ("succeeded", None)


def test_all_parts_but_the_last_have_one_size(s3, bucket, monkeypatch):
    monkeypatch.setattr(s3_module, "_PART_BYTES", part := 5 * 2**20)
    chunks = [os.urandom(size) for size in (part + 7, 3, 2 * part + 1000)]
    with Upload(s3.client, target := {"Bucket": bucket, "Key": "a"}) as upload:
        for chunk in chunks:
            upload.write(chunk)
        parts = s3.client.list_parts(**target, UploadId=upload._id)["Parts"]
    assert [entry["Size"] for entry in parts] == [part] * 3
    assert s3.client.get_object(**target)["Body"].read() == b"".join(chunks)


def test_a_bucket_with_versions_keeps_none_of_what_is_deleted(any_s3):
    bucket = any_s3.new_bucket()
    any_s3.client.put_bucket_versioning(Bucket=bucket, VersioningConfiguration={"Status": "Enabled"})
    storage = S3Storage(f"s3://{bucket}/own")
    for key in ("a/1", "a/1", "a/2", "b/1", "b/10", "c/hidden"):
        with storage.writer(key) as write:
            write(b"audio")
    any_s3.client.delete_object(Bucket=bucket, Key="own/c/hidden")
    storage.delete("b/1")
    assert set(storage.folders("")) == {"a", "b", "c"}
    for folder in ("a/", "c/"):
        storage.delete_folder(folder)
    left = any_s3.client.list_object_versions(Bucket=bucket)
    assert [version["Key"] for version in left["Versions"] + left.get("DeleteMarkers", [])] == ["own/b/10"]
    assert not storage.keeps_deleted_objects()


def test_versions_that_may_not_be_deleted_stop_nothing_but_are_known(s3, bucket):
    s3.client.put_bucket_versioning(Bucket=bucket, VersioningConfiguration={"Status": "Enabled"})
    s3.client.put_object(Bucket=bucket, Key="a/1", Body=b"audio")
    s3.behave(error_share=1, status=403, code="AccessDenied", only_if="versions")
    (storage := S3Storage(f"s3://{bucket}")).delete_folder("a/")
    assert storage.keeps_deleted_objects() and s3.keys(bucket) == []


def test_of_two_exports_at_the_same_moment_only_one_is_written(any_s3):
    url = f"s3://{(bucket := any_s3.new_bucket())}/a.txt"

    def overtaken():
        write_export(url, [b"first"], "text/plain", OWNER._replace(job_id="job_2"))
        yield b"second"

    with pytest.raises(Unavailable):
        write_export(url, overtaken(), "text/plain", OWNER)
    with pytest.raises(StenopoolError, match="another source"):
        write_export(url, [b"second"], "text/plain", OWNER)
    assert any_s3.client.get_object(Bucket=bucket, Key="a.txt")["Body"].read() == b"first"


def test_a_server_without_conditional_writes_still_takes_exports(s3, bucket):
    s3.behave(error_share=1, status=501, code="NotImplemented", only_if="if-none-match")
    write_export(f"s3://{bucket}/a.txt", [b"text"], "text/plain", OWNER)
    assert s3.keys(bucket) == ["a.txt"]


def test_an_export_of_the_release_is_told_apart_by_its_job(s3, bucket):
    def replace_export_of(source):
        s3.client.put_object(Bucket=bucket, Key="a.txt", Body=b"old", Metadata={"stenopool-job": "job_0"})
        owner = ExportOwner("job_1", {"job_0": ExportOrigin(source), "job_1": ExportOrigin("s3://own")}.get)
        write_export(f"s3://{bucket}/a.txt", [b"new"], "text/plain", owner)

    replace_export_of("s3://own")
    replace_export_of(None)
    with pytest.raises(StenopoolError, match="another source"):
        replace_export_of("s3://other")
