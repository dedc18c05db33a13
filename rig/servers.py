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
from contextlib import contextmanager, suppress
from itertools import cycle
from pathlib import Path

import boto3
import httpx
import psycopg
import pytest
import redis
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

REPOSITORY = Path(__file__).parents[1]
TOOLS = REPOSITORY / ".tools/bin"  # Filled by `make tools`.
DUMMY_CREDENTIALS = {
    "AWS_ACCESS_KEY_ID": "dummy",
    "AWS_SECRET_ACCESS_KEY": "dummy",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}

_PORTS = cycle(secrets.SystemRandom().sample(range(12_000, 32_000), 20_000))


class MissingProgram(Exception):
    """The server's program is not installed."""


def skip_or_fail(reason):
    (pytest.fail if os.environ.get("REQUIRE_SERVICES") else pytest.skip)(reason)


@contextmanager
def skip_if_missing():
    try:
        yield
    except MissingProgram as missing:
        skip_or_fail(str(missing))


def free_port():
    """Return a port from below the range of outgoing connections, one of which could otherwise take it."""
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", port := next(_PORTS))):
            return port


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


class PulseAudio(Server):
    """This sound server plays into nothing. Firefox decodes no sound without an output."""

    def start(self):
        self._folder = tempfile.TemporaryDirectory(prefix="stenopool-sound-")
        path = Path(self._folder.name, "socket")
        self.url = f"unix:{path}"
        modules = ["module-null-sink", f"module-native-protocol-unix auth-anonymous=1 socket={path}"]
        command = [program("pulseaudio"), "-n", "--exit-idle-time=-1", *(f"--load={m}" for m in modules)]
        self.spawn(
            command, path.exists, (), env={"HOME": self._folder.name, "XDG_RUNTIME_DIR": self._folder.name}
        )


class Postgres(Server):
    stop_signal = signal.SIGQUIT  # As in a crash: no checkpoint, and every connection is cut.

    def __init__(self, durable=False, standby_of=None):
        debians = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
        self._program = Path(program("initdb", *debians))
        self._durable = durable
        self._folder = tempfile.mkdtemp(prefix="stenopool-postgres-")
        self._how = {"cwd": self._folder}
        if os.geteuid() == 0:  # Postgres refuses to run as root.
            shutil.chown(self._folder, "postgres")
            self._how["user"] = "postgres"
        how = ["initdb", "-A", "trust", "-E", "UTF8"]
        if standby_of:
            how = ["pg_basebackup", "-h", "127.0.0.1", "-p", str(standby_of.port), "-R", "-c", "fast"]
        make = [self._program.with_name(how[0]), *how[1:], "-D", self._folder, "-U", "postgres", "--no-sync"]
        subprocess.run(make, check=True, capture_output=True, **self._how)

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

    def promote(self):
        self._execute("SELECT pg_promote()")

    def configure(self, setting, value):
        self._execute(f"ALTER SYSTEM SET {setting} = '{value}'")
        self._execute("SELECT pg_reload_conf()")

    def replicate_synchronously(self):
        """Return once no commit is reported before the standby has it."""
        self.configure("synchronous_standby_names", "*")
        eventually(
            lambda: self._execute("SELECT 1 FROM pg_stat_replication WHERE sync_state = 'sync'").rowcount
        )

    def replace_by(self, standby):
        """Lose this server with its disk, and have the standby, once promoted, answer at its port."""
        self.stop()
        standby.promote()
        standby.stop()
        for name in ("_folder", "_how"):
            vars(self)[name], vars(standby)[name] = vars(standby)[name], vars(self)[name]
        self.start()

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

    def __init__(self, *flags, password=None):
        self._flags, self._password = [*flags, *(["--requirepass", password] if password else [])], password

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        self.client = redis.Redis.from_url(self.url, socket_timeout=2, password=self._password)
        command = [program("redis-server"), "--bind", "127.0.0.1", "--port", self.port, "--save", ""]
        self.spawn([*command, *self._flags], self.client.ping, redis.ConnectionError)


class Sentinel(Server):
    """It watches one primary, under the name `queue`."""

    def __init__(self, primary, folder, password):
        self._primary, self._file, self._password = primary, folder / "sentinel.conf", password

    def start(self):
        watch = [f"monitor queue 127.0.0.1 {self._primary.port} 1", f"auth-pass queue {self._password}"]
        watch += ["down-after-milliseconds queue 1000", "failover-timeout queue 2000"]
        self._file.write_text("".join(f"sentinel {line}\n" for line in watch) + "requirepass watcher\n")
        self.client = redis.Redis("127.0.0.1", self.port, password="watcher")
        command = [program("redis-server"), self._file, "--sentinel", "--bind", "127.0.0.1"]
        self.spawn([*command, "--port", self.port], self.client.ping, redis.ConnectionError)


def certificate(folder):
    """Make a certificate for localhost that is its own authority, and return its file and its key's."""
    files = folder / "ca.pem", folder / "key.pem"
    command = [program("openssl"), "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=site"]
    command += ["-addext", "subjectAltName=DNS:localhost", "-out", files[0], "-keyout", files[1]]
    subprocess.run(command, check=True, capture_output=True)
    return files


class S3(Server):
    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def start(self):
        self.spawn(
            [sys.executable, "-m", "rig.s3", self.port],
            self.behave,
            httpx.TransportError,
            cwd=REPOSITORY,
        )
        os.environ.update(DUMMY_CREDENTIALS, AWS_ENDPOINT_URL=self.url)
        self.client = boto3.Session().client("s3")

    def behave(self, **how):
        """Have the server misbehave as `rig.s3.Behaviour` describes or, with no arguments, behave."""
        return httpx.post(f"{self.url}/_behave", json=how).is_success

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
