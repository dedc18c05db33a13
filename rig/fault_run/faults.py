"""This module causes the faults that a fleet must survive. Each method returns once its cause is gone."""

import os
import signal
import socket
import time
from contextlib import contextmanager, suppress

import httpx
import psutil
import psycopg

from rig.servers import Postgres, eventually
from stenopool.pipeline.broker import celery_app
from stenopool.pipeline.step_kinds import queue_name
from stenopool.pipeline.tickets import TASK_NAME
from stenopool.settings import Settings

_LEASED = "SELECT id, token, worker FROM steps WHERE state = 'leased' AND kind ^@ %s AND attempts <= 2"
_STILL = "SELECT 1 FROM steps WHERE id = %s AND token = %s AND state = 'leased'"
_TRANSACTIONS = (
    "SELECT state, wait_event, application_name, (now() - state_change)::text, left(query, 100) "
    "FROM pg_stat_activity WHERE datname = current_database() AND xact_start IS NOT NULL"
)
_PATIENCE_SECONDS = 20
DIARIZE, FINALIZE, SILENCE = "diarize", "finalize", "silence"


class NoFaultCaused(Exception):
    """No worker held a step of the wanted kind in time, so there was no fault."""


class WorkerFaults:
    """`feed` submits a recording that has steps of a kind, for when no worker holds one."""

    def __init__(self, fleet, random, feed, network):
        self._fleet, self._random, self._feed, self._network = fleet, random, feed, network

    def killed_in_prepare(self):
        self._caught("prepare")[0].end()

    def killed_in_transcription(self):
        self._caught("transcribe")[0].end()

    def killed_in_diarization(self):
        self._caught(DIARIZE)[0].end()

    def frozen_in_diarization(self):
        self._freeze(DIARIZE)

    def frozen_in_prepare(self):
        self._freeze("prepare")

    def frozen_in_transcription(self):
        self._freeze("transcribe")

    def terminated(self):
        self._signal(signal.SIGTERM)

    def hung_in_a_native_call(self):
        self._signal(signal.SIGUSR2)

    def disk_full(self):
        worker, _ = self._caught("prepare")
        with full_disk(worker):
            worker.resume()
            time.sleep(self._random.uniform(2, 4))

    def killed_in_redaction(self):
        self._caught(self._random.choice([FINALIZE, SILENCE]))[0].end()

    def cut_off_from_postgres(self):
        self._cut_off("postgres")

    def cut_off_from_everything(self):
        self._cut_off("postgres", "redis", "s3")

    def cut_off_from_redis_and_s3(self):
        with self._network.cut("redis", "s3", resets=self._random.random() < 0.5):
            time.sleep(self._random.uniform(2, 7))

    def _cut_off(self, *services):
        """The worker goes on with its step, and its commit arrives after the step was given to another."""
        worker, lease = self._caught(
            "transcribe", lambda one: one.environ().items() >= self._network.environment.items()
        )
        with self._network.cut(*services, resets=self._random.random() < 0.5):
            worker.resume()
            self._outlast(lease)

    def _signal(self, number):
        worker, _ = self._caught("transcribe")
        worker.send_signal(number)
        worker.resume()

    def _freeze(self, kind):
        worker, lease = self._caught(kind)
        self._outlast(lease)
        worker.resume()

    def _outlast(self, lease):
        try:
            eventually(lambda: not self._query(_STILL, *lease), 120)
        except TimeoutError:
            open_now = self._query(_TRANSACTIONS)
            raise TimeoutError(f"No worker took the step back. Open transactions: {open_now}") from None
        time.sleep(self._random.uniform(0, 2))  # It is back before, while or after another redoes its work.

    def _caught(self, kind, is_wanted=lambda worker: True):
        """Freeze a worker that holds a step of this kind, and return it with that step's id and token."""
        if kind in (DIARIZE, FINALIZE, SILENCE):  # Few jobs have such steps.
            self._feed(kind)
        for _ in range(3):
            until = time.monotonic() + _PATIENCE_SECONDS / 3
            while time.monotonic() < until:
                for *lease, name in self._query(_LEASED, kind):
                    with suppress(StopIteration, psutil.NoSuchProcess):
                        worker = next(
                            w
                            for w in self._fleet.workers
                            if w.poll() is None and name in w.log and is_wanted(w)
                        )
                        worker.suspend()
                        time.sleep(0.1)  # A commit that is on its way arrives.
                        if self._query(_STILL, *lease):
                            return worker, lease
                        worker.resume()
                time.sleep(0.02)
            self._feed(kind)
        raise NoFaultCaused

    def _query(self, statement, *values):
        rows = eventually(lambda: [self._fleet.query(statement, *values)], errors=psycopg.OperationalError)
        return rows[0]


class ServiceFaults:
    """`submit` sends a job until it is accepted. `replaceable` submits a new source, and gives its key."""

    def __init__(self, fleet, random, submit, replaceable):
        self._fleet, self._random, self._submit, self._replaceable = fleet, random, submit, replaceable

    def redis_down_during_a_submit_then_empty(self):
        self._fleet.redis.stop()
        self._submit()
        self._linger()
        self._fleet.redis.start()

    def redis_frozen_during_a_submit(self):
        self._fleet.redis.process.send_signal(signal.SIGSTOP)
        self._submit()
        self._linger()
        self._fleet.redis.process.send_signal(signal.SIGCONT)

    def postgres_restarted(self):
        self._fleet.postgres.stop()
        reply = self._fleet.api.get("/v1/jobs")
        self._linger()
        self._fleet.postgres.start()
        assert (reply.status_code, "Retry-After" in reply.headers) == (503, True)

    def postgres_failed_over(self):
        primary = self._fleet.postgres
        with Postgres(standby_of=primary) as standby:
            primary.replicate_synchronously()
            self._submit()
            time.sleep(self._random.uniform(0, 1))
            primary.replace_by(standby)

    def s3_key_rotated_badly(self):
        self._misbehave(error_share=1, status=403, code="InvalidAccessKeyId")

    def s3_errors(self):
        self._misbehave(error_share=self._random.choice([0.5, 1]))

    def s3_stalls(self):
        self._misbehave(delay_seconds=3)

    def api_killed_mid_upload(self):
        with half_an_upload(self._fleet.api, megabytes=1):
            self._fleet.api.process.end()
        self._fleet.api.start()

    def duplicate_tickets(self):
        with celery_app(Settings(redis_url=self._fleet.redis.url)) as app:
            for queue in [queue_name(kind, "scripted") for kind in ("prepare", "transcribe", "clean")] * 30:
                app.send_task(TASK_NAME, args=(queue,), queue=queue)

    def source_replaced(self):
        key = self._replaceable()
        time.sleep(self._random.uniform(0, 1))
        self._fleet.s3.client.put_object(Bucket=self._fleet.sources, Key=key, Body=os.urandom(2**20))

    def _misbehave(self, **how):
        self._fleet.s3.behave(**how)
        self._linger()
        self._fleet.s3.behave()

    def _linger(self):
        time.sleep(self._random.uniform(1, 5))  # Sometimes longer than a lease.


def kinds(faults):
    return [getattr(faults, name) for name in vars(type(faults)) if not name.startswith("_")]


@contextmanager
def full_disk(process, room=0):
    """No file that the process writes, its log included, can grow past `room` bytes."""
    before = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (room, before[1]))
    yield
    process.rlimit(psutil.RLIMIT_FSIZE, before)


@contextmanager
def half_an_upload(api: httpx.Client, megabytes):
    head = "POST /v1/jobs HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: multipart/form-data; boundary=b\r\n"
    head += f"Content-Length: {2 * megabytes * 2**20}\r\n\r\n"
    head += '--b\r\nContent-Disposition: form-data; name="file"; filename="half.wav"\r\n\r\n'
    with socket.create_connection(("127.0.0.1", api.base_url.port)) as connection:
        connection.sendall(head.encode() + bytes(megabytes * 2**20))
        yield
