"""The rendered manifests' own commands, environment, probes and scaler, as local processes."""

import io
import json
import os
import re
import signal
import time
from contextlib import ExitStack
from urllib.parse import urlsplit

import ctranslate2
import httpx
import psycopg
import pytest
from prometheus_client.parser import text_string_to_metric_families

from rig import media
from rig.cluster import EXAMPLES, rendered
from rig.local_server import matches_text
from rig.pods import Pod
from rig.servers import DUMMY_CREDENTIALS, eventually
from stenopool import Client, JobFailed

KEY = "a-long-secret"
POOLS = [
    {
        "name": "cpu",
        "model": "base",
        "batchSize": 1,
        "autoscaling": {"speed": 40, "drainMinutes": 5, "maxReplicas": 3},
    },
    {"name": "gpu", "model": "tiny", "gpu": True},
]


class Release(ExitStack):
    def __init__(self, postgres, redis, s3, folder, **values):
        super().__init__()
        self.folder, self.database, self.sources, self.pods = (
            folder,
            postgres.new_database(),
            s3.new_bucket(),
            [],
        )
        own = {"database-url": self.database, "redis-url": redis.url, "api-key": KEY}
        self.secrets = {"stenopool": own, "stenopool-s3": DUMMY_CREDENTIALS}
        self.resources = rendered(
            next(example for example in EXAMPLES if example.stem == "cpu"),
            storage={"url": f"s3://{s3.new_bucket()}/stenopool", "endpoint": s3.url},
            sourceBuckets=[self.sources],
            settings={"LEASE_SECONDS": 3},
            pools=POOLS,
            monitoring=dict.fromkeys(["podMonitor", "rules", "grafanaDashboard"], True),
            **values,
        )

    def start(self, name, kind="Deployment"):
        self.pods.append(
            self.enter_context(Pod(self.resources[kind, f"stenopool-{name}"], self.secrets, self.folder))
        )
        return self.pods[-1]

    def scaler_reading(self, api):
        """As KEDA gets it: through the Service, with the token of the TriggerAuthentication."""
        (trigger,) = self.resources["ScaledObject", "stenopool-cpu"]["spec"]["triggers"]
        (secret,) = self.resources["TriggerAuthentication", trigger["authenticationRef"]["name"]]["spec"][
            "secretTargetRef"
        ]
        told, url = trigger["metadata"], urlsplit(trigger["metadata"]["url"])
        (port,) = self.resources["Service", url.hostname.removesuffix(".speech.svc")]["spec"]["ports"]
        assert (url.port, told["authMode"], secret["parameter"], told["targetValue"]) == (
            port["port"],
            "bearer",
            "token",
            "12000",
        )
        token = {"Authorization": f"Bearer {self.secrets[secret['name']][secret['key']]}"}
        reply = httpx.get(f"{api.url(port['targetPort'])}{url.path}?{url.query}", headers=token)
        return reply.raise_for_status().json()[told["valueLocation"]]

    def leased_windows(self):
        with psycopg.connect(self.database) as database:
            return database.execute(
                "SELECT count(*) FROM steps WHERE kind ^@ 'transcribe' AND state = 'leased'"
            ).fetchone()[0]


@pytest.fixture
def release(postgres, redis, s3, base, tmp_path):
    with Release(postgres, redis, s3, tmp_path) as release:
        yield release


def ready(*pods):
    for pod in pods:
        eventually(lambda pod=pod: pod.poll() is not None or pod.probe("readiness") == 200)
        assert pod.probe("liveness") == 200, pod.log
    return pods


def scraped(*pods):
    texts = (httpx.get(f"{pod.url('metrics')}/metrics").raise_for_status().text for pod in pods)
    return [
        sample
        for text in texts
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    ]


def total(samples, name, **labels):
    return sum(
        s.value for s in samples if s.name == f"stenopool_{name}" and labels.items() <= s.labels.items()
    )


def test_a_job_completes_and_the_scaler_and_the_metrics_follow_it(release, s3):
    assert release.start("migrate", "Job").wait(60) == 0
    (api,) = ready(release.start("api"))
    client, readings = Client(api.url("http"), KEY), {"idle": release.scaler_reading(api)}
    s3.client.upload_file(media.SAMPLE, release.sources, "talk.mp3")
    batch = client.batches.submit(f"s3://{release.sources}/")
    readings["not listed"] = release.scaler_reading(api)
    client.batches.cancel(batch)
    readings["cancelled"] = release.scaler_reading(api)
    job = client.submit(f"s3://{release.sources}/talk.mp3", metadata={"patient": "Ada"})
    readings["not prepared"] = release.scaler_reading(api)
    (workers,) = ready(release.start("workers"))
    eventually(lambda: client.job(job).stage == "transcribing")
    readings["prepared"] = release.scaler_reading(api)

    doomed = release.start("pool-cpu")
    eventually(lambda: doomed.suspend() or release.leased_windows() or doomed.resume())
    readings["running"] = release.scaler_reading(api)
    doomed.end()
    readings["killed"] = release.scaler_reading(api)
    eventually(lambda: not release.leased_windows())
    readings["taken back"] = release.scaler_reading(api)
    (pool,) = ready(release.start("pool-cpu"))
    assert matches_text(client.transcript(client.wait(job, timeout=180)), media.lines().text)
    readings["done"] = release.scaler_reading(api)
    assert [state for state, seconds in readings.items() if not seconds] == ["idle", "cancelled", "done"]
    assert readings["prepared"] == pytest.approx(media.lines().seconds, rel=0.1)

    with pytest.raises(JobFailed):
        client.wait(client.submit(io.BytesIO(bytes(999)), name="blank.mp3"))
    eventually(lambda: total(scraped(workers), "job_failures_total", code="unreadable_media") == 1)
    samples = scraped(api, workers, pool)
    watching = [
        release.resources["PrometheusRule", "stenopool"],
        release.resources["ConfigMap", "stenopool-grafana"],
    ]
    named = set(re.findall(r"stenopool_\w+", str(watching)))
    assert len(named) > 10 and named <= {sample.name for sample in samples}
    assert total(samples, "lost_leases_total") >= 1 and total(samples, "workers", role="transcribe") == 1
    assert total(samples, "audio_seconds_total", model="base") == pytest.approx(
        media.lines().seconds, rel=0.2
    )
    assert total(samples, "engine_busy_seconds_total") > 0 and total(samples, "batch_fill_sum") >= 2

    for pod in (pool, workers, api):
        pod.send_signal(signal.SIGTERM)
        assert pod.wait(60) == 0
    logged = (workers.log + pool.log).replace(
        "\nworker: Warm shutdown (MainProcess)\n", ""
    )  # Celery prints it.
    lines = list(map(json.loads, logged.splitlines()))
    assert {line["kind"] for line in lines if line.get("jobs") == [job.id] and line["worker"]} >= {
        "prepare",
        "transcribe",
    }
    assert not re.search(f"(?i){KEY}|weekly report|patient|dummy", "".join(pod.log for pod in release.pods))
    assert not [path for pod in release.pods for path in pod.scratch.rglob("*onnxruntime*")]  # Its telemetry.


def test_outages_at_the_start_or_later_restart_no_pod(release, postgres, redis, tmp_path):
    def outage(pods, started):
        with ExitStack() as back:
            for server in (postgres, redis):
                server.stop()
                back.callback(server.start)
            pods += map(release.start, started)
            for pod in pods if started else pods[1:]:
                pod.wait_for("database failed")
            time.sleep(0 if started else 4)  # Longer than a lease.
            return [(pod.probe("liveness"), pod.probe("readiness") == 200) for pod in pods], scraped(pods[0])

    assert release.start("migrate", "Job").wait(60) == 0
    pods = []
    assert outage(pods, ["api", "workers", "pool-cpu"])[0] == [(200, False)] * 3
    ready(*pods)
    probes, samples = outage(pods, [])
    assert probes == [(200, False), (200, True), (200, True)]
    assert [sample.value for sample in samples if sample.name == "stenopool_ledger_up"] == [0]
    client = Client(ready(*pods)[0].url("http"), KEY)
    assert client.wait(
        client.submit(media.write(tmp_path / "a.wav", media.lines(0, 1))), timeout=120
    ).duration


@pytest.mark.parametrize("is_shared", [True, False])
def test_pods_fetch_every_model_without_filling_their_scratch_space(
    postgres, redis, s3, speaker_models, tmp_path, monkeypatch, is_shared
):
    def bytes_in(folder):
        return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())

    # The pods reach the hub as this process does.
    passed = {
        name: value for name, value in os.environ.items() if re.match("(?i)HF_HUB_|SSL_|.*_proxy", name)
    }
    passed["STENOPOOL_EMBEDDING_MODEL"] = str(speaker_models[1])
    values = {
        "extraEnv": [{"name": name, "value": value} for name, value in passed.items()],
        "modelCache": {"enabled": is_shared},
    }
    with Release(postgres, redis, s3, tmp_path, **values) as release:
        assert release.start("migrate", "Job").wait(60) == 0
        for name in ("api", "workers", "pool-cpu"):
            spec = release.resources["Deployment", f"stenopool-{name}"]["spec"]["template"]["spec"]
            folder = "claim" if "persistentVolumeClaim" in spec["volumes"][-1] else name
            monkeypatch.setenv("STENOPOOL_MODEL_CACHE", str(tmp_path / "volumes" / folder))
            release.start(name)
        api, workers, pool = ready(*release.pods[1:])
        client, clip = Client(api.url("http"), KEY), media.write(tmp_path / "a.wav", media.lines(0, 2))
        job = client.wait(client.submit(clip, speakers="auto", redact=["name"]), timeout=300)
        assert client.transcript(job).segments[0].speaker
    assert max(bytes_in(pod.scratch) for pod in release.pods) < 1e6
    assert not list(tmp_path.glob("volumes/*/.*.draft"))
    assert len(list(tmp_path.glob("volumes/*"))) == (1 if is_shared else 2)
    events = [json.loads(line)["event"] for line in (workers.log + pool.log).splitlines()]
    assert {event.split()[1] for event in events if re.fullmatch(r"Downloading .* MB\.", event)} == {
        "openai/whisper-base,",
        "onnx-community/pyannote-segmentation-3.0,",
        "dslim/bert-base-NER,",
    }


def test_a_pod_says_why_it_cannot_run(release):
    unmigrated = release.start("workers")
    assert unmigrated.wait(60) == 1 and "Run `stenopool migrate`" in unmigrated.log
    if not ctranslate2.get_cuda_device_count():
        release.start("migrate", "Job").wait(60)
        without_gpu = release.start("pool-gpu")
        assert without_gpu.wait(60) == 1 and "CUDA finds no GPU" in without_gpu.log
