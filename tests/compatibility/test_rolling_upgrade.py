"""A fleet of the last release is upgraded while it works, with real Whisper, Postgres, Redis and S3."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from itertools import cycle

import pytest

from rig import media
from rig.local_server import matches_text
from rig.processes import COMMAND, Api, environment, stenopool
from rig.servers import eventually
from stenopool import Client
from stenopool.job import ACTIVE
from stenopool.pipeline.levels import CURRENT_LEVEL

# With one window at a time, a transcript does not depend on which other windows were waiting.
SETTINGS = {"models": "base", "batch_size": 1, "allow_hosts": "127.0.0.1", "lease_seconds": 10}
WORKERS_OF_EACH_JOB = "SELECT array_agg(worker) FROM steps WHERE kind ^@ 'transcribe' GROUP BY job_id"


class Load:
    """This keeps three jobs open at all times, of each kind in turn, and follows their sessions."""

    def __init__(self, fleet, web_server, talk):
        self.client, self.seen = Client(fleet.api.url, retry_seconds=120), {}
        self._open, self._ended = set(), 0
        self.hook, output = web_server.serve("/hook", 200), f"s3://{fleet.sources}/out/"
        source, address = fleet.put(talk), web_server.serve("/talk.flac", talk.read_bytes())
        self._submissions = cycle(
            [
                lambda: self.client.submit(talk, webhook_url=self.hook).id,
                lambda: self.client.submit(source, output=output).id,
                lambda: self.client.submit(address, language="en").id,
                lambda: self._job_of_batch(source),
                lambda: self.client.submit(talk, redact_terms="weekly").id,
            ]
        )

    @contextmanager
    def running(self):
        stop = threading.Event()
        with ThreadPoolExecutor(1) as pool:
            self._thread = pool.submit(self._run, stop)
            try:
                yield
            finally:
                stop.set()
        self._thread.result()

    def wait_for_jobs(self, count=2):
        """Return once so many more jobs have ended, which shows that the fleet works as it is now."""
        wanted = self._ended + count
        eventually(lambda: self._ended >= wanted or self._thread.done(), 300)

    def _run(self, stop):
        while self._open or not stop.is_set():
            while len(self._open) < 3 and not stop.is_set():
                self._open.add(next(self._submissions)())
            for job_id in list(self._open):
                seen = self.seen.setdefault(job_id, [])
                session = self.client.session(job_id, after=len(seen))
                seen += session.segments
                if session.state not in ACTIVE:
                    self._open.remove(job_id)
                    self._ended += 1
            time.sleep(0.3)

    def _job_of_batch(self, source):
        batch = self.client.batches.submit(sources=[{"source": source, "metadata": {"row": 1}}], redo=True)
        return eventually(lambda: next(self.client.jobs(batch=batch), None), 120).id


def without_models(segments):
    """The last release's API does not show a segment's model."""
    return [replace(segment, model=None) for segment in segments]


def worker_id(process):
    return next(json.loads(line)["worker"] for line in process.log.splitlines() if "worker_ready" in line)


def migrate(fleet):
    done = stenopool("migrate", **fleet.settings)
    assert done.returncode == 0, done.stderr


def replace_api(fleet, load):
    fleet.api.process.terminate()
    assert fleet.api.process.wait(60) == 0 and "Traceback" not in fleet.api.process.log
    fleet.api.command = COMMAND
    fleet.api.start()
    if fleet.command == COMMAND:
        load.wait_for_jobs()
    else:  # Its jobs wait for the workers to be replaced too.
        eventually(lambda: any("new enough" in (job.waiting_for or "") for job in load.client.jobs()), 300)


def replace_workers(fleet, load):
    (old,), fleet.command = fleet.workers, COMMAND
    both = {worker_id(old), worker_id(*fleet.add_workers(1))}
    if fleet.api.command != COMMAND:  # Both releases then share the windows of one job.
        eventually(lambda: any(both <= set(workers) for (workers,) in fleet.query(WORKERS_OF_EACH_JOB)), 300)
    old.terminate()
    assert old.wait(60) == 0
    load.wait_for_jobs()


@pytest.mark.parametrize("order", [(replace_api, replace_workers), (replace_workers, replace_api)])
def test_every_job_ends_with_its_calm_transcript(release, base, new_fleet, s3, web_server, tmp_path, order):
    bucket = s3.new_bucket()
    fleet = new_fleet(command=release.command, source_buckets=bucket, output_buckets=bucket, **SETTINGS)
    fleet.sources, pause = bucket, media.silence(6)
    speech = media.lines(0, 1) + pause + media.lines(2, 3) + pause + media.lines(9)
    talk = media.write(tmp_path / "talk.flac", speech)
    fleet.add_workers(1)
    calm = fleet.api.transcript(fleet.api.submit(talk))
    assert matches_text(calm["text"], speech.text)

    load = Load(fleet, web_server, talk)
    with load.running():
        load.wait_for_jobs(1)
        migrate(fleet)
        load.wait_for_jobs()
        for replace_processes in order:
            replace_processes(fleet, load)

    assert len(load.seen) >= 8 and fleet.query("SELECT count(*) FROM jobs") == [(len(load.seen) + 1,)]
    calm_of_level = {CURRENT_LEVEL - 1: calm, CURRENT_LEVEL: fleet.api.transcript(fleet.api.submit(talk))}
    levels = dict(fleet.query("SELECT id, feature_level FROM jobs"))
    for job_id, seen in load.seen.items():
        transcript = load.client.transcript(job_id)
        hidden = "[REDACTED]" if load.client.job(job_id).options.redact_terms else "weekly"
        assert [s.text for s in transcript.segments] == [
            s["text"].replace("weekly", hidden)
            for s in calm_of_level[max(levels[job_id], CURRENT_LEVEL - 1)]["segments"]
        ]
        assert (without_models(transcript.segments), transcript.warnings) == (without_models(seen), [])
    assert fleet.query("SELECT DISTINCT state FROM jobs UNION SELECT state FROM batches") == [("succeeded",)]
    assert not fleet.query("SELECT message FROM attempts WHERE counted")
    eventually(lambda: fleet.query("SELECT DISTINCT state FROM webhooks") == [("delivered",)])
    assert f"out/{bucket}/talk.flac.json" in s3.keys(bucket)
    assert not [process.log for process in fleet.workers if "Traceback" in process.log]


def test_the_released_worker_leaves_a_new_job_alone_and_serves_the_others(release, base, new_fleet, tmp_path):
    fleet = new_fleet(command=release.command, **SETTINGS)
    (old,) = fleet.add_workers(1)
    migrate(fleet)
    source = fleet.put(media.SPANISH_SAMPLE)
    with Api(environment(**fleet.settings), tmp_path) as new_api:
        new, other = new_api.submit(source, priority=9), fleet.api.submit(source)
        assert "niños" in fleet.api.transcript(other)["text"]
        listed = fleet.api.get("/v1/jobs").json()["data"]
        assert [(job["id"], job["state"]) for job in listed] == [(other, "succeeded"), (new, "queued")]
        assert new_api.read(new)["waiting_for"] == "No worker that is new enough serves the model base."

        fleet.command = COMMAND
        fleet.add_workers(1)
        assert "niños" in new_api.transcript(new)["text"] and new not in old.log
    assert "Traceback" not in old.log + fleet.api.process.log


def test_a_new_worker_redacts_what_the_released_api_accepts_after_the_migration(release, base, new_fleet):
    fleet = new_fleet(command=release.command, **SETTINGS)
    migrate(fleet)
    fleet.command = COMMAND
    fleet.add_workers(1)
    text = fleet.api.transcript(fleet.api.submit(fleet.put(media.SPANISH_SAMPLE), redact_terms="niños"))[
        "text"
    ]
    assert "[REDACTED]" in text and "niños" not in text
