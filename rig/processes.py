"""This module runs the product's own processes: the command, the API, and a fleet of workers."""

import os
import secrets
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
import psutil
import psycopg

from rig.servers import REPOSITORY, S3, Postgres, Redis, eventually, free_port
from stenopool.job import ACTIVE
from stenopool.ledger import Ledger
from stenopool.settings import Settings
from stenopool_migrations import migrate

COMMAND = [sys.executable, "-m", "stenopool_cli"]


def environment(**settings):
    return os.environ | {f"STENOPOOL_{name.upper()}": str(value) for name, value in settings.items()}


def stenopool(*arguments, command=COMMAND, stdin=b"", cwd=None, **settings):
    """Run the command to its end, with these settings."""
    done = subprocess.run(
        [*command, *map(str, arguments)],
        env=environment(**settings),
        input=stdin,
        cwd=cwd,
        capture_output=True,
        timeout=600,
    )
    return subprocess.CompletedProcess(done.args, done.returncode, done.stdout.decode(), done.stderr.decode())


class Process(psutil.Popen):
    def __init__(self, command, env, folder, cwd=REPOSITORY):
        self.log_file = Path(folder, f"{secrets.token_hex(4)}.log")
        with self.log_file.open("wb") as log:
            super().__init__(list(map(str, command)), env=env, stdout=log, stderr=log, cwd=cwd)

    def __exit__(self, *_):
        self.end()

    @property
    def log(self):
        return self.log_file.read_text(errors="replace")

    @property
    def peak_bytes(self):
        return 1024 * int(Path(f"/proc/{self.pid}/status").read_text().partition("VmHWM:")[2].split()[0])

    def wait_for(self, text):
        eventually(lambda: text in self.log or self.poll() is not None, seconds=300)
        assert text in self.log, self.log
        return self

    def end(self):
        if self.poll() is None:
            self.kill()
            self.wait()


class Api(httpx.Client):
    """This runs `stenopool serve`, and is an HTTP client of it."""

    def __init__(self, env, folder, command=COMMAND):
        port = free_port()
        self.url, self.key = f"http://127.0.0.1:{port}", env.get("STENOPOOL_API_KEY")
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        super().__init__(base_url=self.url, headers=headers, timeout=60)
        self.command, self._env, self._folder = command, env, folder
        self.start()

    def __exit__(self, *_):
        self.process.end()

    def start(self, **further_settings):
        self._env = environment(**further_settings) | self._env
        serve = [*self.command, "serve", "--port", self.base_url.port]
        self.process = Process(serve, self._env, self._folder, self._folder).wait_for("Listening on")

    def submit(self, recording, **options):
        """Submit an s3:// address or upload a file, and return the job's id."""
        if isinstance(recording, str):
            reply = self.post("/v1/jobs", json={"source": recording, **options})
        else:
            reply = self.post(
                "/v1/jobs", files={"file": (recording.name, recording.read_bytes())}, data=options
            )
        assert reply.status_code == 202, reply.text
        return reply.json()["id"]

    def read(self, job_id, part="", **query):
        return self.get(f"/v1/jobs/{job_id}/{part}".rstrip("/"), params=query).raise_for_status().json()

    def ended(self, job_id, seconds=180):
        return eventually(lambda: (job := self.read(job_id))["state"] not in ACTIVE and job, seconds)

    def transcript(self, job_id):
        job = self.ended(job_id)
        assert job["state"] == "succeeded", job["error"]
        return self.read(job_id, "transcript")


class Fleet:
    """A fleet is an API with its own database and buckets, and whichever workers are added."""

    def __init__(self, postgres, redis, s3, folder, command=COMMAND, **settings):
        self.command = command
        self.postgres, self.redis, self.s3, self.folder = postgres, redis, s3, folder
        self.sources, self.storage, self.workers = s3.new_bucket(), s3.new_bucket(), []
        redis.client.flushall()
        self.settings = {
            "home": Path(folder, "home"),
            "database_url": postgres.new_database(),
            "redis_url": redis.url,
            "storage_url": f"s3://{self.storage}/stenopool",
            "source_buckets": self.sources,
            "models": "scripted",
        } | settings
        if command == COMMAND:  # This saves a process's start.
            with closing(Ledger(Settings(database_url=self.settings["database_url"]))) as ledger:
                migrate(ledger.database)
        else:
            migrated = stenopool("migrate", command=command, **self.settings)
            assert migrated.returncode == 0, migrated.stderr
        self.api = Api(environment(**self.settings), folder, command)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in (self.api.process, *self.workers):
            process.end()

    def start_worker(self, *flags, command=None, variables=None, **settings):
        """Start a worker without waiting for it.

        The model `scripted` takes the flags of rig.scripted.
        """
        scripted = self.settings["models"] == "scripted"
        usual = [sys.executable, "-m", "rig.scripted"] if scripted else [*self.command, "worker"]
        env = environment(**self.settings | settings) | (variables or {})
        self.workers.append(Process([*(command or usual), *flags], env, self.folder))
        return self.workers[-1]

    def add_workers(self, count, *flags, **settings):
        started = [self.start_worker(*flags, **settings) for _ in range(count)]
        return [worker.wait_for("worker_ready") for worker in started]

    def query(self, statement, *values):
        with psycopg.connect(self.settings["database_url"]) as database:
            return database.execute(statement, values).fetchall()

    @contextmanager
    def locked(self, table):
        """Keep every process from writing to the table."""
        with psycopg.connect(self.settings["database_url"]) as database:
            database.execute(f"LOCK TABLE {table} IN EXCLUSIVE MODE")
            yield

    def put(self, file, key=None):
        self.s3.client.upload_file(str(file), self.sources, key or file.name)
        return f"s3://{self.sources}/{key or file.name}"


@contextmanager
def own_fleet(**settings):
    """Run a fleet on servers of its own, with a database that waits for its disk as a real one does."""
    with (
        Postgres(durable=True) as postgres,
        Redis() as redis,
        S3() as s3,
        tempfile.TemporaryDirectory() as folder,
        Fleet(postgres, redis, s3, folder, **settings) as fleet,
    ):
        yield fleet
