from contextlib import ExitStack, contextmanager

import pytest
import sqlalchemy as sa

from rig.processes import Api, environment
from rig.replies import events, refusal
from rig.servers import eventually


@contextmanager
def stream(api, job, last=""):
    with api.stream("GET", f"/v1/jobs/{job}/events", headers={"Last-Event-ID": last}) as reply:
        assert reply.headers["content-type"].startswith("text/event-stream")
        yield events(reply.iter_lines())


def until(coming, name):
    found = []
    while not found or found[-1][1] != name:
        found.append(next(coming))
    return found


def texts(found):
    return [data["text"] for _, name, data in found if name == "segment"]


def test_a_poll_with_nothing_new_is_304_and_one_query(client, manual_worker, monkeypatch):
    monkeypatch.setattr("stenopool_api.auth.key_cache._FRESH_SECONDS", 3600)
    path = f"/v1/jobs/{manual_worker.prepared(3)}/session"
    manual_worker.commit(manual_worker.claim())
    known = {"If-None-Match": client.get(path).headers["etag"]}
    queries = []
    sa.event.listen(
        manual_worker.ledger.database.engine, "before_execute", lambda *call: queries.append(call)
    )
    assert (client.get(path, headers=known).status_code, len(queries)) == (304, 1)
    assert client.get(path, params={"after": 1}, headers=known).json()["segments"] == []
    manual_worker.commit(manual_worker.claim())
    assert client.get(path, headers=known).json()["cursor"] == 2


def test_an_ended_job_is_replayed_and_then_a_browser_is_told_to_stop(client, manual_worker):
    path = f"/v1/jobs/{manual_worker.prepared(2)}/events"
    manual_worker.commit(manual_worker.claim(limit=2), "w{}\n\nevent: done")
    found = list(events(client.get(path, params={"after": 1}).iter_lines()))
    names = ["language", *["window_start", "window_end"] * 2, "segment", "progress", "done"]
    assert [name for _, name, _ in found] == names
    assert found[4][2] == {"number": 1, "start": 10, "end": 20, "channel": None, "worker": "manual"}
    assert client.get(path, headers={"Last-Event-ID": found[-1][0]}).status_code == 204
    assert refusal(client.get(path, headers={"Last-Event-ID": "-1"}))[:2] == (400, "invalid_parameter")


def test_a_stream_that_is_cut_resumes_on_another_process_with_each_segment_once(idle_fleet):
    manual_worker, job = idle_fleet.manual_worker, idle_fleet.manual_worker.prepared(9)
    with stream(idle_fleet.api, job) as coming:
        manual_worker.commit(manual_worker.claim(limit=3))
        before = until(coming, "segment")
        idle_fleet.api.process.end()
    manual_worker.commit(manual_worker.claim(limit=3))
    with (
        Api(environment(**idle_fleet.settings), idle_fleet.folder) as other,
        stream(other, job, before[-1][0]) as coming,
    ):
        after = until(coming, "progress")
        manual_worker.finish()
        after += coming
    assert texts(before + after) == [f"w{number}" for number in range(9)]
    for wanted in ("window_start", "window_end"):
        assert [data["number"] for _, name, data in before + after if name == wanted] == list(range(9))
    shares = [data["progress"] for _, name, data in after if name == "progress"]
    assert (shares, after[-1][1:]) == ([0.6667, 1], ("done", {"state": "succeeded", "error": None}))


def test_idle_streams_get_keep_alives_and_hold_no_connection(idle_fleet):
    job = idle_fleet.manual_worker.prepared(1)
    with ExitStack() as stack:
        streams = [stack.enter_context(stream(idle_fleet.api, job)) for _ in range(40)]  # More than the pool.
        for coming in streams:
            assert until(coming, "comment")[-2][2]["waiting_for"] == "No worker serves the model base."
        busy = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND state != 'idle'"
        eventually(lambda: len(idle_fleet.query(busy)) == 1)
        idle_fleet.manual_worker.claim()
        assert all(until(coming, "window_start") for coming in streams)


def test_a_stream_outlasts_an_outage_of_the_database(idle_fleet):
    with stream(idle_fleet.api, idle_fleet.manual_worker.prepared(1)) as coming:
        idle_fleet.postgres.stop()
        try:
            until(coming, "comment"), until(coming, "comment")
        finally:
            idle_fleet.postgres.start()
        idle_fleet.manual_worker.finish()
        assert texts(coming) == ["w0"]


@pytest.mark.parametrize(("end", "last"), [("delete", ["done"]), ("stop", [])])
def test_a_stream_ends_when_its_job_is_deleted_or_its_server_stops(idle_fleet, end, last):
    api, job = idle_fleet.api, idle_fleet.manual_worker.submit()
    with stream(api, job) as coming:
        until(coming, "progress")
        api.delete(f"/v1/jobs/{job}") if end == "delete" else api.process.terminate()
        assert [name for _, name, _ in coming if name != "comment"] == last
    assert "Traceback" not in api.process.log
