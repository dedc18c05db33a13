from contextlib import ExitStack

import pytest

from stenopool.errors import NotFound
from stenopool.ids import new_id
from stenopool.settings import Settings
from stenopool.storage import open_storage
from stenopool.storage.keys import upload_key, work_folder
from stenopool_worker.runtime.maintenance import GarbageCollector, LeaseReaper

OLD_ID = "job_" + "0" * 30


@pytest.fixture
def storage(settings, request):
    """A folder beside SQLite, and S3 beside Postgres."""
    bucket = settings.database_url and f"s3://{request.getfixturevalue('s3').new_bucket()}/prefix"
    return open_storage(settings.model_copy(update={"storage_url": bucket}))


def store(storage, *keys):
    for key in keys:
        with storage.writer(key) as write:
            write(b"audio")


def present(storage, key):
    try:
        return storage.read(key, 0, 5) == b"audio"
    except NotFound:
        return False


def test_orphans_go_and_what_a_job_needs_stays(manual_worker, storage):
    ended, retried = manual_worker.prepared(0), manual_worker.prepared(1)
    manual_worker.ledger.jobs.cancel(retried)
    manual_worker.ledger.jobs.retry(retried)
    needed = [
        upload_key(ended),
        f"{work_folder(retried, 1)}0.pcm",
        upload_key(new_id("job")),
        "uploads/theirs/x",
    ]
    orphans = [upload_key(OLD_ID), *(f"{work_folder(job, 0)}0.pcm" for job in (ended, retried, OLD_ID))]
    store(storage, *needed, *orphans)
    GarbageCollector(manual_worker.ledger, storage, Settings())()
    assert [key for key in needed + orphans if present(storage, key)] == needed


def test_the_parts_of_an_upload_that_never_ended_go(manual_worker, storage):
    with ExitStack() as killed:
        killed.enter_context(storage.writer(upload_key(OLD_ID)))(bytes(17 * 2**20))
        assert set(storage.folders("uploads/")) == {OLD_ID}
        GarbageCollector(manual_worker.ledger, storage, Settings())()
        assert list(storage.folders("uploads/")) == []
        killed.pop_all()


def test_retention_removes_an_ended_job_with_its_upload(manual_worker, storage):
    ended, running = manual_worker.prepared(0), manual_worker.prepared(1)
    store(storage, upload_key(ended), upload_key(running))
    GarbageCollector(manual_worker.ledger, storage, Settings(retention_days=1e-9))()
    assert (
        [job.id for job in manual_worker.ledger.job_queries.page(9)]
        == list(storage.folders("uploads/"))
        == [running]
    )


def test_after_an_outage_of_the_ledger_the_living_get_time_to_renew(manual_worker, monkeypatch):
    manual_worker.prepared(1)
    manual_worker.claim()
    manual_worker.backdate("lease_until")
    reap, back_in_line = LeaseReaper(manual_worker.ledger, lease_seconds=30), []
    for now in (0, 100, 110, 120):  # It starts, is cut off for 100 s, and then runs as usual.
        monkeypatch.setattr("stenopool_worker.runtime.maintenance.time.monotonic", lambda now=now: now)
        reap()
        back_in_line.append(manual_worker.ledger.leases.has_work("transcribe", "base"))
    assert back_in_line == [False, False, False, True]
