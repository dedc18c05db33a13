"""This module runs Postgres, Redis and S3 as child processes, which can be stopped and frozen."""

import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import boto3
import httpx
import psycopg
import pytest
import redis
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

REPOSITORY = Path(__file__).parents[2]
TOOLS = REPOSITORY / ".tools/bin"  # Filled by `make tools`.
DUMMY_CREDENTIALS = {
    "AWS_ACCESS_KEY_ID": "dummy",
    "AWS_SECRET_ACCESS_KEY": "dummy",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}


class MissingProgram(Exception):
    """The server's program is not installed."""


@contextmanager
def skip_if_missing():
    try:
        yield
    except MissingProgram as missing:
        (pytest.fail if os.environ.get("REQUIRE_SERVICES") else pytest.skip)(str(missing))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, seconds=60, errors=()):
    """Return the condition's first true value. The limit only ends a hang, and is no measure of speed."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if value := condition():
                return value
        except errors:
            pass
        time.sleep(0.05)
    raise TimeoutError(f"Still not so after {seconds} s: {condition}")


def program(name, *folders):
    if found := shutil.which(name, path=os.pathsep.join([*folders, str(TOOLS), os.environ["PATH"]])):
        return found
    raise MissingProgram(f"{name} is not installed")


class Server:
    stop_signal = signal.SIGKILL

    def __enter__(self):
        self.port = free_port()
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def spawn(self, command, ready, errors, **how):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(list(map(str, command)), **quiet, **how)
        eventually(ready, errors=errors)

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait()


class Postgres(Server):
    stop_signal = signal.SIGQUIT  # As in a crash: no checkpoint, and every connection is cut.

    def __init__(self, durable=False):
        debians = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
        self._program = Path(program("initdb", *debians))
        self._durable = durable
        self._folder = tempfile.mkdtemp(prefix="stenopool-postgres-")
        self._how = {"cwd": self._folder}
        if os.geteuid() == 0:  # Postgres refuses to run as root.
            shutil.chown(self._folder, "postgres")
            self._how["user"] = "postgres"
        initdb = [
            self._program,
            "-D",
            self._folder,
            "-U",
            "postgres",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-sync",
        ]
        subprocess.run(initdb, check=True, capture_output=True, **self._how)

    def __exit__(self, *_):
        self.stop()
        subprocess.Popen(["rm", "-rf", self._folder])  # Hundreds of databases take long to remove.

    def start(self):
        command = [
            self._program.with_name("postgres"),
            "-D",
            self._folder,
            "-h",
            "127.0.0.1",
            "-p",
            self.port,
        ]
        command += ["-k", "", "-N", 300, "-c", f"fsync={self._durable}"]
        self.spawn(command, lambda: self._execute("SELECT 1"), psycopg.OperationalError, **self._how)

    def new_database(self, copy_of="template1"):
        name = f"test_{secrets.token_hex(4)}"
        self._execute(f"CREATE DATABASE {name} TEMPLATE {copy_of.rpartition('/')[2]}")
        return self._url(name)

    def run(self, name, *arguments):
        """Run one of Postgres' own programs, such as pg_dump, and return what it prints."""
        return subprocess.check_output([self._program.with_name(name), *map(str, arguments)])

    def _url(self, name):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{name}"

    def _execute(self, statement):
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            return connection.execute(statement)


class Redis(Server):
    """It saves nothing, so it always starts empty."""

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        self.client = redis.Redis.from_url(self.url, socket_timeout=2)
        command = [program("redis-server"), "--bind", "127.0.0.1", "--port", self.port, "--save", ""]
        self.spawn(command, self.client.ping, redis.ConnectionError)


class S3(Server):
    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def start(self):
        self.spawn(
            [sys.executable, "-m", "tests.rig.s3", self.port],
            self.behave,
            httpx.TransportError,
            cwd=REPOSITORY,
        )
        os.environ.update(DUMMY_CREDENTIALS, AWS_ENDPOINT_URL=self.url)
        self.client = boto3.Session().client("s3")

    def behave(self, error_share=0.0, delay_seconds=0.0):
        return httpx.post(f"{self.url}/_behave", json=[error_share, delay_seconds]).is_success

    def new_bucket(self):
        name = f"bucket-{secrets.token_hex(4)}"
        self.client.create_bucket(Bucket=name)
        return name

    def keys(self, bucket):
        """Return the bucket's keys, including those of unfinished uploads."""
        stored = self.client.list_objects_v2(Bucket=bucket).get("Contents", [])
        unfinished = self.client.list_multipart_uploads(Bucket=bucket).get("Uploads", [])
        return [entry["Key"] for entry in stored + unfinished]


class SeaweedFS(S3):
    """This is a production S3 server, which checks signatures. Its address is not put in the environment."""

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        command = [program("weed"), "server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3"]
        self._folder = Path(tempfile.mkdtemp(prefix="stenopool-seaweedfs-"))
        login = {"accessKey": "dummy", "secretKey": "dummy"}
        identity = {"name": "tests", "credentials": [login], "actions": ["Admin", "Read", "List", "Write"]}
        (self._folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        command += [f"-dir={self._folder}", f"-s3.config={self._folder}/s3.json", f"-s3.port={self.port}"]
        command += ["-volume.max=100", "-master.volumeSizeLimitMB=64", "-master.telemetry=false"]
        command += ["-s3.port.iceberg=0"]
        ports = [f"{part}.port{rpc}" for part in ("master", "volume", "filer") for rpc in ("", ".grpc")]
        command += [f"-{name}={free_port()}" for name in (*ports, "s3.port.grpc")]
        config = Config(signature_version="s3v4", request_checksum_calculation="when_required")
        self.client = boto3.Session().client("s3", endpoint_url=self.url, config=config)
        self.spawn(command, self._stores, (BotoCoreError, ClientError), cwd=self._folder)

    def _stores(self):
        return self.client.put_object(Bucket=self.new_bucket(), Key="ready", Body=b"ready")
