"""A watch makes a batch of what is new under a prefix, and of nothing else."""

import pytest

from rig.replies import refusal
from rig.written import whole_database
from stenopool.ledger.schema import batches
from stenopool.storage import open_storage
from stenopool.tenant import Limits
from stenopool_worker.runtime.worker import Worker
from tests.api.conftest import new_client  # noqa: F401


@pytest.fixture
def bucket(s3):
    return s3.new_bucket()


@pytest.fixture
def client(new_client, bucket):  # noqa: F811
    return new_client(source_buckets=f"{bucket},gone")


@pytest.fixture
def put(s3, bucket):
    return lambda key, content=b"audio": s3.client.put_object(Bucket=bucket, Key=f"in/{key}", Body=content)


@pytest.fixture
def watch(client, bucket):
    def create(**fields):
        reply = client.post("/v1/watches", json={"prefix": f"s3://{bucket}/in/"} | fields)
        return reply.raise_for_status().headers["location"]

    return create


@pytest.fixture
def look(settings, ledger, manual_worker):
    """Return a function that has every watch look now, lists the batches, and names all the jobs so far."""
    worker = Worker(settings, ledger, open_storage(settings), ["prepare", "deliver"], "base", None)

    def run():
        manual_worker.backdate("ready_at")
        for queue in ("stenopool.look", "stenopool.list"):
            worker.drain_queue(queue)
        return sorted(job.name for job in ledger.job_queries.page(500))

    return run


def test_each_object_is_taken_once_for_each_version(watch, put, look):
    watch(exclude="drafts/*")
    for name in ("a.wav", "notes.txt", "drafts/b.wav"):
        put(name)
    assert look() == look() == ["a.wav"]
    put("a.wav", b"other audio")
    put("c.wav")
    assert look() == look() == ["a.wav", "a.wav", "c.wav"]


def test_a_look_that_finds_nothing_leaves_no_batch_and_no_backlog(watch, look, client, manual_worker):
    place = watch()
    look()
    assert client.get(place).json()["last_looked_at"] and manual_worker.count(batches) == 0
    assert client.get("/v1/backlog").json()["audio_seconds"] == 0


def test_a_failed_or_deleted_job_is_not_made_again(watch, put, look, manual_worker, ledger):
    watch()
    put("a.wav")
    look()
    ledger.jobs.delete(manual_worker.fail_next())
    assert look() == []


def test_a_watch_counts_its_failed_batches(watch, put, look, manual_worker, client):
    place = watch()
    put("a.wav")
    look()
    manual_worker.fail_next()
    shown = client.get(place).json()
    (failed,) = client.get("/v1/batches", params={"watch": shown["id"], "state": "failed"}).json()["data"]
    assert (shown["failed_batches"], shown["recordings"], shown["last_batch_id"]) == (1, 1, failed["id"])


def test_a_large_find_becomes_several_batches(watch, put, look, manual_worker, monkeypatch):
    monkeypatch.setattr("stenopool_worker.steps.look.PAGE", 2)
    monkeypatch.setattr("stenopool_worker.steps.look._LARGEST_BATCH", 2)
    watch()
    for number in range(5):
        put(f"{number}.wav")
    assert len(look()) == 5 and manual_worker.count(batches) == 3


def test_a_watch_that_keeps_failing_shows_the_cause_and_is_counted_for_the_alert(watch, look, client):
    place = watch(prefix="s3://gone/")
    for _ in range(3):
        look()
    assert "gone" in client.get(place).json()["error"]["message"]
    assert "stenopool_watches_failing 1" in client.get("/metrics").text


def test_a_watch_stops_reading_a_bucket_that_its_tenant_has_lost(watch, put, look, client, ledger, bucket):
    ledger.tenants.set_limits("sales", Limits(source_buckets=[bucket]))
    client.headers["Authorization"] = f"Bearer {ledger.tenants.create_key('sales')[1]}"
    place = watch()
    ledger.tenants.set_limits("sales", Limits())
    put("a.wav")
    assert look() == [] and client.get(place).json()["error"]["code"] == "source_not_allowed"


def test_its_terms_reach_each_batch_but_no_reply_and_go_with_the_watch(watch, put, look, client, ledger):
    place = watch(redact_terms=["Heron"])
    put("a.wav")
    look()
    assert "heron" not in client.get(place).text.lower()
    (claim,) = ledger.leases.claim("prepare", None, "manual")
    assert ledger.finalizing.redact_terms(claim.job) == ["Heron"]
    client.delete(place)
    assert whole_database(ledger.database).count("heron") == 1  # The batch has its own copy.


def test_another_tenant_cannot_see_or_delete_a_watch(watch, client, ledger):
    place = watch()
    client.headers["Authorization"] = f"Bearer {ledger.tenants.create_key('legal')[1]}"
    assert client.get("/v1/watches").json()["data"] == [] and client.delete(place).status_code == 404


@pytest.mark.parametrize("fields", [{"every_seconds": 0}, {"sources": []}, {"prefix": "s3://other/"}])
def test_a_bad_watch_is_refused_with_its_field(client, bucket, fields):
    assert refusal(client.post("/v1/watches", json={"prefix": f"s3://{bucket}/"} | fields))[2] == next(
        iter(fields)
    )
