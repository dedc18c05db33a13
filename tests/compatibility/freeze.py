"""Record a release: `python -m tests.compatibility.freeze COMMIT FOLDER`.

The release's own processes make the ledgers and give the replies, which later code is then held to.
"""

import base64
import hashlib
import json
import shutil
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

import httpx
import psycopg

from rig import media
from rig.processes import Api, Process, environment, stenopool
from rig.release import check_out
from rig.servers import S3, Postgres, Redis, eventually, free_port
from rig.web_server import WebServer
from tests.compatibility.interfaces import describe_chart, describe_metrics, describe_openapi

_SECOND_WINDOW_LEASED = (
    "SELECT 1 FROM steps WHERE kind LIKE 'transcribe%' AND number = 1 AND state = 'leased'"
)
_FORMATS = ("text", "srt", "vtt", "tsv")


class Recorder:
    def __init__(self, release, redis, s3, web_server, folder, database_url=None):
        self._release, self._redis, self._s3, self._site, self._folder = (
            release,
            redis,
            s3,
            web_server,
            folder,
        )
        self._bucket, self.home, self._database_url = s3.new_bucket(), folder / "home", database_url
        self._settings = {"home": self.home, "redis_url": redis.url, "models": "base", "batch_size": 1}
        self._settings |= {"source_buckets": self._bucket, "output_buckets": self._bucket}
        self._settings |= {
            "allow_hosts": "127.0.0.1",
            "database_url": database_url or "",
            "lease_seconds": 120,
        }
        self._settings["embedding_model"] = media.EMBEDDING_MODEL
        self.interfaces = {}

    def record(self):
        """Fill the ledger, and return its keys, its ids and what the API says of them."""
        self._run("migrate")
        keys = {name: self._run("keys", "create", "--tenant", "sales") for name in ("sales", "revoked")}
        keys["admin"] = self._run("keys", "create", "--admin", "--label", "Grüße")
        self._run("keys", "revoke", self._query("SELECT id FROM keys ORDER BY id")[1][0])
        self._run("tenants", "set", "sales", "--max-priority", 7, "--source-buckets", self._bucket)
        with Api(environment(**self._settings), self._folder, self._release.command) as api:
            api.headers["Authorization"] = f"Bearer {keys['admin']}"
            ids = self._fill(api, keys["sales"])
            self.interfaces["openapi"] = describe_openapi(api)
            self.interfaces["metrics"] |= describe_metrics(api.get("/metrics").text)
            return {"keys": keys, "ids": ids, "replies": _replies(api, ids, keys["sales"])}

    def _fill(self, api, tenant_key):
        clip = media.write(self._folder / "clip.ogg", media.lines(9, 10))
        ids = {"cancelled": api.submit(clip)}
        api.post(f"/v1/jobs/{ids['cancelled']}/cancel").raise_for_status()
        port = free_port()
        command = ["taskset", "-c", 0, *self._release.command, "worker"]  # So it takes one window at a time.
        with Process(command, environment(**self._settings, metrics_port=port), self._folder) as worker:
            ids |= self._ended_work(api, clip, tenant_key)
            self.interfaces["metrics"] = describe_metrics(httpx.get(f"http://127.0.0.1:{port}/metrics").text)
            pause = media.silence(6)
            speech = media.lines(9, 10) + pause + media.lines(1, 2) + pause + media.lines(9, 10)
            talk = media.write(self._folder / "talk.ogg", speech)
            ids["same_as_half_done"] = api.ended(api.submit(talk, language="en"))["id"]
            ids["half_done"] = api.submit(talk, language="en")
            eventually(lambda: self._query(_SECOND_WINDOW_LEASED))
        # The first window is published and the second is lost with its worker, so the third has to wait.
        with Process(command, environment(**self._settings), self._folder):
            eventually(lambda: self._query("SELECT 1 FROM steps WHERE reading IS NOT NULL"))
        self._redis.client.flushall()
        ids["queued"] = api.submit(clip)
        ids["queued_to_redact"] = api.submit(clip, redact_terms="listening", spelling="harbor=harbour")
        ticket = json.loads(eventually(lambda: self._redis.client.lindex("stenopool.prepare", 0)))
        ready = next(json.loads(line) for line in worker.log.splitlines() if "worker_ready" in line)
        self.interfaces["celery"] = describe_celery(ticket, ready["queues"])
        return ids

    def _ended_work(self, api, clip, tenant_key):
        options = {"vocabulary": "Ada, Zoë", "metadata": '{"case": 7}', "decoding": '{"beam_size": 2}'}
        options |= {"webhook_url": self._site.serve("/hook", 503), "priority": 3}
        headers = {"Authorization": f"Bearer {tenant_key}", "Idempotency-Key": "once"}
        reply = api.post("/v1/jobs", files={"file": clip.read_bytes()}, data=options, headers=headers)
        (self._folder / "page.mp3").write_text("<html>")
        ids = {"succeeded": reply.json()["id"], "failed": api.submit(self._folder / "page.mp3")}
        ids |= self._speakers_redactions_and_edits(api)
        for key, body in {"in/a.ogg": clip.read_bytes(), "in/b.mp3": b"<html>", "in/c.txt": b"c"}.items():
            self._s3.client.put_object(Bucket=self._bucket, Key=key, Body=body)
        output = {"prefix": f"s3://{self._bucket}/out", "formats": ["srt"], "line_width": 20}
        batch = {"prefix": f"s3://{self._bucket}/in", "output": output, "exclude": ["drafts/*"]}
        ids["batch"] = api.post("/v1/batches", json=batch).json()["id"]
        eventually(lambda: not self._query("SELECT 1 FROM jobs WHERE finished_at IS NULL"))
        eventually(lambda: self._query("SELECT 1 FROM batches WHERE finished_at IS NOT NULL"))
        self._site.wait_for_requests("/hook", 2)
        return ids

    def _speakers_redactions_and_edits(self, api):
        dialogue = media.lines(0, 1) + media.silence(1) + media.spoken("Thank you, that is good to hear.")
        dialogue = media.write(self._folder / "dialogue.ogg", dialogue)
        ids = {
            "speakers": api.submit(dialogue, speakers=2),
            "redacted": api.submit(dialogue, redact_terms="weekly report"),
            "edited": api.submit(dialogue, speakers=2, start=0.1),
        }
        first = api.transcript(ids["edited"])["segments"][0]["words"][0]
        edits = [
            {"op": "replace", "find": "weekly", "with": "daily"},
            {"op": "rename_speaker", "speaker": "A", "name": "Zoë"},
            {"op": "redact", "start": first["start"], "end": first["end"]},
        ]
        for revision, edit in enumerate(edits):
            request = {"revision": revision, "edits": [edit]}
            api.post(f"/v1/jobs/{ids['edited']}/edits", json=request).raise_for_status()
        eventually(lambda: api.get(f"/v1/jobs/{ids['edited']}/audio").status_code == 200)
        return ids

    def _run(self, *words):
        done = stenopool(*words, command=self._release.command, **self._settings)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def _query(self, statement):
        url = self._database_url
        with closing(psycopg.connect(url) if url else sqlite3.connect(self.home / "ledger.sqlite")) as ledger:
            return ledger.execute(statement).fetchall()


def describe_celery(ticket, queues):
    arguments = json.loads(base64.b64decode(ticket["body"]))[0]
    return {"task": ticket["headers"]["task"], "arguments": arguments, "queues": dict.fromkeys(queues, True)}


def read_reply(api, path):
    """The reply without the fields that depend on the clock or on which workers are alive."""
    reply = api.get(path).raise_for_status()
    if reply.headers["content-type"] != "application/json":
        is_audio = reply.headers["content-type"].startswith("audio/")
        return hashlib.sha256(reply.content).hexdigest() if is_audio else reply.text
    changing = ("eta_seconds", "waiting_for")
    return reply.json(object_hook=lambda fields: {k: v for k, v in fields.items() if k not in changing})


def _replies(api, ids, tenant_key):
    jobs = [f"/v1/jobs/{its_id}" for name, its_id in ids.items() if name != "batch"]
    paths = ["/v1/jobs", "/v1/batches", "/v1/failures", "/v1/webhooks"]
    paths += [f"/v1/batches/{ids['batch']}/{part}" for part in ("entries", "report")]
    paths += [f"{job}/{part}" for job in jobs for part in ("transcript", "attempts")]
    paths += [f"/v1/jobs/{ids['half_done']}/session"]
    paths += [f"/v1/jobs/{ids['succeeded']}/transcript?format={name}" for name in (*_FORMATS, "verbose_json")]
    paths += [f"/v1/jobs/{ids[name]}/audio" for name in ("redacted", "edited")]
    paths += [f"/v1/jobs/{ids['speakers']}/transcript?format={name}" for name in ("rttm", "srt")]
    paths += [f"/v1/jobs/{ids['edited']}/{part}" for part in ("revisions", "transcript?revision=1")]
    paths += ["/v1/search?q=daily"]
    replies = {"admin": {path: read_reply(api, path) for path in paths}}
    api.headers["Authorization"] = f"Bearer {tenant_key}"
    return replies | {"sales": {path: read_reply(api, path) for path in ("/v1/tenant", "/v1/jobs")}}


def _write(path, value):
    path.write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n", "utf-8")


def main(commit, target):
    with tempfile.TemporaryDirectory() as scratch, Postgres() as postgres, Redis() as redis, S3() as s3:
        release = check_out(commit, Path(scratch, "release"))
        for name, url in {"sqlite": None, "postgres": postgres.new_database()}.items():
            Path(scratch, name).mkdir()
            with WebServer() as web_server:
                recorder = Recorder(release, redis, s3, web_server, Path(scratch, name), url)
                _write(target / f"{name}_replies.json", recorder.record())
            (recorder.home / "reserve").unlink(missing_ok=True)  # It holds 32 MiB of random bytes.
            shutil.rmtree(recorder.home / "running")
            with tarfile.open(target / f"{name}_home.tar.xz", "w:xz") as archive:
                archive.add(recorder.home, "home")
        dump = postgres.run("pg_dump", "--no-owner", "--exclude-table-data=tokenizers", url)
        (target / "postgres.sql").write_bytes(dump)
        code = subprocess.check_output([*release.python, "-m", "tests.compatibility.interfaces"])
        chart = describe_chart(release.folder / "helm/stenopool")
    for name, description in (recorder.interfaces | json.loads(code) | {"chart": chart}).items():
        _write(target / f"{name}.json", description)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
