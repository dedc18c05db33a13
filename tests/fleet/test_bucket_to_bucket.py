"""The whole job, on real workers and Whisper: a prefix in, exports and one webhook out."""

import json
import signal

import pytest
import srt

from rig import media
from rig.local_server import matches_text
from rig.processes import Fleet, stenopool
from rig.servers import eventually
from stenopool import BatchFailed, Client

NAMES = ["2026/Q1/team call.wav", "2026/Q1/team call.MP3", "a+b & 100%.flac", "会议/Запись №1.ogg"]
HOLDER = "SELECT worker FROM steps WHERE kind ^@ 'transcribe' AND state = 'leased'"


@pytest.fixture(params=["s3", "seaweedfs"])
def fleet(request, postgres, redis, base, tmp_path, monkeypatch):
    s3 = request.getfixturevalue(request.param)
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3.url)
    results = s3.new_bucket()
    settings = {"models": "base", "output_buckets": results, "allow_hosts": "127.0.0.1", "lease_seconds": 3}
    with Fleet(postgres, redis, s3, tmp_path, **settings) as fleet:
        fleet.results = results
        yield fleet


def kill_mid_batch(fleet, worker):
    def caught():
        worker.send_signal(signal.SIGSTOP)
        return fleet.query(HOLDER) or worker.send_signal(signal.SIGCONT)

    eventually(caught)
    worker.end()


def test_a_prefix_becomes_exports_and_one_webhook_though_a_worker_dies(fleet, web_server, tmp_path):
    def put(key, body):
        fleet.s3.client.put_object(Bucket=fleet.sources, Key=key, Body=body)

    def exported(key):
        return fleet.s3.client.get_object(Bucket=fleet.results, Key=f"out/{key}")["Body"].read().decode()

    for number, name in enumerate(NAMES):
        file = media.write(
            tmp_path / f"clip.{name.rpartition('.')[2].lower()}", media.lines(number, number + 1)
        )
        put(f"in/{name}", file.read_bytes())
    for key, body in {
        "in/2026/": b"",
        "in/READ ME.TXT": b"Hello",
        "in/bad.mp3": bytes(999),
        "inner/x.wav": b"x",
    }.items():
        put(key, body)
    prefix, output = (
        f"s3://{fleet.sources}/in/",
        {"prefix": f"s3://{fleet.results}/out", "formats": ["srt", "json"]},
    )
    client = Client(fleet.api.url)
    batch = client.batches.submit(prefix, output=output, webhook_url=web_server.serve("/done", 200))
    kill_mid_batch(fleet, *fleet.add_workers(1))
    fleet.add_workers(1)
    with pytest.raises(BatchFailed, match="1 of 5 jobs failed") as ended:
        client.batches.wait(batch, timeout=180)

    assert [(cause.code, cause.count) for cause in ended.value.batch.failures] == [("unreadable_media", 1)]
    assert ended.value.batch.skipped["not_media"] == 1
    assert fleet.query("SELECT 1 FROM attempts WHERE kind = 'transcribe' AND cause = 'lease_expired'")
    assert set(fleet.s3.keys(fleet.results)) == {
        f"out/{name}.{kind}" for name in NAMES for kind in ("srt", "json")
    }
    for number, name in enumerate(NAMES):
        text = json.loads(exported(f"{name}.json"))["text"]
        assert matches_text(text, media.lines(number, number + 1).text, wer=25)
        assert " ".join(cue.content for cue in srt.parse(exported(f"{name}.srt"))).split() == text.split()
    eventually(lambda: [hook.state for hook in client.webhooks(batch)] == ["delivered"])
    (request,) = web_server.received["/done"]
    told = request.verified(client.tenant().webhook_secret)
    assert (told["type"], told["data"]["id"], told["data"]["counts"]["succeeded"]) == (
        "batch.failed",
        batch.id,
        4,
    )

    def again(*flags):
        how = ["--server", fleet.api.url, "--output", output["prefix"], "-f", "srt", "-f", "json"]
        done = stenopool("transcribe", prefix, *how, *flags, home=tmp_path / "laptop")
        return done, fleet.query("SELECT count(*) FROM steps WHERE kind ^@ 'transcribe'")[0][0]

    done, windows = again("-o", tmp_path / "local")
    assert (done.returncode, windows) == (1, 4) and "4 unchanged" in done.stderr and "bad.mp3" in done.stderr
    assert (tmp_path / "local/会议/Запись №1.srt").read_text("utf-8") == exported(f"{NAMES[3]}.srt")
    assert len(list((tmp_path / "local").rglob("*.srt"))) == 4
    put(f"in/{NAMES[0]}", media.write(tmp_path / "new.wav", media.lines(1, 2)).read_bytes())
    done, windows = again("--exclude", "bad.*")
    assert (done.returncode, windows) == (0, 5) and "bridge" in exported(f"{NAMES[0]}.srt")

    presigned = fleet.s3.client.generate_presigned_url(
        "get_object", {"Bucket": fleet.sources, "Key": f"in/{NAMES[2]}"}
    )
    job = client.wait(client.submit(presigned))
    signature = presigned.rpartition("Signature=")[2][:20]
    assert signature not in f"{job} {fleet.api.process.log} {[worker.log for worker in fleet.workers]}"
