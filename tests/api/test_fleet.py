from prometheus_client import REGISTRY

from rig.replies import refusal
from stenopool_worker import metrics


def test_the_backlog_guesses_until_a_recording_is_open_and_leaves_out_exports(client, manual_worker):
    def left():
        return client.get("/v1/backlog?model=base").json()["audio_seconds"]

    manual_worker.submit(size=160_000, output="s3://out/")
    seen = [left()]
    manual_worker.add_block(*manual_worker.claim("prepare"), 4, 4)
    claims = manual_worker.claim(limit=4)
    for done in ([], claims[:1], claims[1:]):
        manual_worker.commit(done)
        seen.append(left())
    (
        manual_worker.submit(size=10**11),
        manual_worker.submit(size=None),
        manual_worker.submit(size=0),
        manual_worker.submit(model="tiny.en"),
    )
    assert [*seen, left()] == [10, 40, 30, 0, 7200 + 300 + 1]
    assert refusal(client.get("/v1/backlog?model=bsae"))[:2] == (404, "unknown_model")


def test_speed_gives_the_time_to_drain_and_adds_up_by_minute(client, manual_worker):
    manual_worker.prepared(60)
    assert client.get("/v1/backlog").json()["drain_seconds"] is None
    for worker in "aab":
        manual_worker.ledger.workers.report(worker, ["transcribe"], "base", "cpu", speed=10, audio_seconds=7)
    minutes = client.get("/v1/throughput?minutes=5").json()["data"]
    assert (len(minutes), sum(minute["audio_seconds"] for minute in minutes[-2:])) == (5, 21)
    assert client.get("/v1/backlog").json()["drain_seconds"] == 30
    assert 'stenopool_backlog_audio_seconds{model="base"} 600.0' in client.get("/metrics").text


def test_threads_that_overlap_keep_one_engine_busy_once(monkeypatch):
    clock = iter([0, 0, 1, 3, 4, 4, 10, 100])
    monkeypatch.setattr(metrics, "time", type("Clock", (), {"monotonic": lambda: next(clock)}))
    meter = metrics.EngineMetrics("overlapping", replicas=1)
    with meter.measure_busy(1), meter.measure_busy(1):
        pass
    meter.add_audio(120, started=0)
    assert (meter.speed(), meter.speed()) == (30, 0)
    assert REGISTRY.get_sample_value("stenopool_engine_busy_seconds_total", {"model": "overlapping"}) == 4
