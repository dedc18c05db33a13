"""What a worker process does when it is stopped, runs out of memory, breaks or hangs."""

import signal

import pytest

from rig import media
from rig.scripted import logged_batches
from rig.servers import eventually


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    return media.write(tmp_path_factory.mktemp("media") / "talk.wav", media.lines(), repeats=2)


@pytest.fixture
def batch_log(tmp_path):
    return tmp_path / "batch_log"


def attempts(fleet, job):
    return {(attempt["cause"], attempt["counted"]) for attempt in fleet.api.read(job, "attempts")["data"]}


def test_sigterm_finishes_a_short_batch_and_hands_back_a_long_one_at_no_cost(new_fleet, talk, batch_log):
    fleet = new_fleet()
    job = fleet.api.submit(talk, language="en")
    for number, (seconds, grace, on_record) in enumerate(
        [(2, 60, set()), (600, 1, {("handed_back", False)})]
    ):
        flags = ("--batch-seconds", seconds, "--inference-batch-size", 1, "--batch-log", batch_log)
        (worker,) = fleet.add_workers(1, *flags, grace_seconds=grace)
        eventually(lambda before=number: len(logged_batches(batch_log)) > before)
        worker.terminate()
        assert worker.wait(60) == 0 and attempts(fleet, job) == on_record
        assert (
            fleet.api.read(job, "session")["segments"] and fleet.api.get("/v1/workers").json()["data"] == []
        )
    assert fleet.query("SELECT max(attempts) FROM steps WHERE state != 'done'") == [(0,)]


def test_out_of_memory_halves_the_batch_and_costs_no_attempt(new_fleet, talk, batch_log):
    fleet = new_fleet()
    jobs = [fleet.api.submit(talk, language="en") for _ in range(3)]
    fleet.add_workers(1, "--role", "prepare")
    eventually(lambda: fleet.query("SELECT bool_and(prepared) FROM jobs") == [(True,)])
    fleet.add_workers(1, "--inference-batch-size", 8, "--max-windows", 3, "--batch-log", batch_log)
    assert all(fleet.api.transcript(job)["segments"] for job in jobs)
    assert max(batch["windows"] for batch in logged_batches(batch_log)) in (2, 3)
    assert set().union(*(attempts(fleet, job) for job in jobs)) == {("out_of_memory", False)}


def test_a_broken_device_a_hung_call_and_too_much_memory_each_end_the_process(new_fleet, talk):
    fleet = new_fleet(stall_seconds=4)
    for fault, logged, cause in [
        ("break", "engine_broken", "internal_error"),
        ("hang", "stalled", "stalled"),
    ]:
        (worker,) = fleet.add_workers(1)
        job = fleet.api.submit(fleet.put(talk), metadata={"fault": fault})
        assert worker.wait(60) == 1 and logged in worker.log and (cause, True) in attempts(fleet, job)
        fleet.api.delete(f"/v1/jobs/{job}")
    worker = fleet.start_worker(max_memory_bytes=10**6)
    assert worker.wait(60) == 1 and "memory_limit" in worker.log


def test_a_window_that_kills_workers_fails_only_its_own_job(new_fleet, talk, tmp_path):
    fleet = new_fleet(lease_seconds=1)
    clip = fleet.put(media.write(tmp_path / "clip.wav", media.lines(0, 1)))
    before, guilty, after = (fleet.api.submit(clip, metadata={"fault": f}) for f in (None, "crash", None))
    fleet.add_workers(1, "--role", "prepare", lease_seconds=10)
    eventually(lambda: fleet.query("SELECT bool_and(prepared) FROM jobs") == [(True,)])
    for _ in range(5):
        assert fleet.start_worker("--role", "transcribe", "--threads", 2).wait(120) == -signal.SIGSEGV
    fleet.add_workers(1)
    error = fleet.api.ended(guilty)["error"]
    assert error["code"] == "attempts_exhausted" and "Segmentation fault" in error["message"]
    assert fleet.api.transcript(before)["text"] == fleet.api.transcript(after)["text"] != ""
    assert ("worker_crashed", True) in attempts(fleet, before)


def test_a_window_whose_machine_is_lost_six_times_still_succeeds(new_fleet, tmp_path, batch_log):
    fleet = new_fleet(lease_seconds=1)
    job = fleet.api.submit(fleet.put(media.write(tmp_path / "clip.wav", media.lines(0, 1))), language="en")
    for lost in range(6):
        worker = fleet.start_worker("--batch-seconds", 600, "--batch-log", batch_log)
        eventually(lambda lost=lost: len(logged_batches(batch_log)) > lost)
        worker.end()
    fleet.add_workers(1)
    assert fleet.api.transcript(job)["segments"] and attempts(fleet, job) == {("lease_expired", False)}


def test_cancel_retry_and_delete_mid_job(new_fleet, talk, batch_log):
    fleet = new_fleet()
    fleet.add_workers(1, "--batch-seconds", 1, "--inference-batch-size", 1, "--batch-log", batch_log)
    api, job = fleet.api, fleet.api.submit(talk, language="en")
    eventually(lambda: api.read(job, "session")["segments"])
    api.post(f"/v1/jobs/{job}/cancel")
    begun, kept = len(logged_batches(batch_log)), api.read(job, "session")["segments"]
    eventually(lambda: fleet.s3.keys(fleet.storage) == [f"stenopool/uploads/{job}/source"])
    assert len(logged_batches(batch_log)) <= begun + 1 and api.read(job, "session")["segments"] == kept
    api.post(f"/v1/jobs/{job}/retry")
    assert api.transcript(job)["segments"][: len(kept)] == kept
    assert len(logged_batches(batch_log)) <= fleet.query("SELECT stitched FROM jobs")[0][0] + 1
    doomed = api.submit(talk)
    eventually(lambda: api.read(doomed, "session")["segments"])
    assert [api.delete(f"/v1/jobs/{each}").status_code for each in (doomed, job)] == [204, 204]
    assert fleet.s3.keys(fleet.storage) == fleet.query("SELECT id FROM steps") == []


def test_a_source_replaced_mid_job_fails_once(new_fleet, talk, tmp_path):
    fleet = new_fleet()
    job = fleet.api.submit(fleet.put(talk))
    fleet.put(media.SAMPLE, talk.name)
    fleet.add_workers(1)
    assert fleet.api.ended(job)["error"]["code"] == "source_changed"
    assert len(fleet.api.read(job, "attempts")["data"]) == 1
