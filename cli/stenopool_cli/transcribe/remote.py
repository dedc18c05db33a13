"""This module runs the command's jobs on a server."""

import hashlib
import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from stenopool.client import Client
from stenopool.errors import StenopoolError
from stenopool.job import ACTIVE, MAX_IDS, WAITING_ITS_TURN, Job, Session
from stenopool.settings import Settings
from stenopool.storage.sources import file_path
from stenopool.transcript import Transcript
from stenopool_cli.console.terminal import print_message
from stenopool_cli.transcribe.follow import PlannedJob

_POLL_SECONDS = 0.5
# A wrong address should be told at once, and a restart of the server sat out.
_SHORT_RETRY_SECONDS, _LONG_RETRY_SECONDS = 2, 600


def connect(settings: Settings, server: str | None, *, long_retries: bool = False) -> Client:
    key = settings.api_key.get_secret_value() if settings.api_key else None
    return Client(
        server or settings.server,
        key,
        retry_seconds=_LONG_RETRY_SECONDS if long_retries else _SHORT_RETRY_SECONDS,
    )


def connect_with_retries(settings: Settings, server: str) -> Client:
    with connect(settings, server) as client:
        next(client.jobs(), None)
    return connect(settings, server, long_retries=True)


def run_token(folder: Path) -> bytes:
    """Return the run's random token.

    It goes into each idempotency key, so only an interrupted run finds its work again.
    """
    token = folder / "token"
    if token.exists():
        print_message("Going on from an interrupted run.")
    else:
        token.write_bytes(secrets.token_bytes(16))
    return token.read_bytes()


class WaitReporter:
    """This prints once each thing that the work is waiting for."""

    def __init__(self) -> None:
        self._said = {None, WAITING_ITS_TURN}

    def report(self, cause: str | None) -> None:
        if cause not in self._said:
            self._said.add(cause)
            print_message(f"warning: {cause} Waiting.", "yellow")


class RemoteRunner:
    jobs_at_once = MAX_IDS

    def __init__(self, settings: Settings, server: str) -> None:
        self._client, self._waits = connect_with_retries(settings, server), WaitReporter()

    @contextmanager
    def running(self, folder: Path, plan: Sequence[PlannedJob]) -> Iterator[None]:
        self._token = run_token(folder)
        with self._client:
            yield

    def submit(self, planned: PlannedJob) -> str:
        url, key = planned.source.url, hashlib.sha256(self._token + ascii(planned.key).encode()).hexdigest()
        recording, entry = url if url.startswith("s3://") else file_path(planned.source), planned.entry
        try:
            job = self._client.submit(recording, entry.options, name=entry.file_name, idempotency_key=key)
        except OSError as error:
            raise StenopoolError("source_forbidden", f"{error.strerror}.") from None
        if job.state == "cancelled":
            self._client.retry(job)
        return job.id

    def progress(self, job_ids: list[str]) -> dict[str, float]:
        time.sleep(_POLL_SECONDS)
        active = [job for job in self._client.jobs(ids=job_ids) if job.state in ACTIVE]
        for job in active:
            self._waits.report(job.waiting_for)
        return {job.id: job.progress for job in active}

    def job(self, job_id: str) -> Job:
        return self._client.job(job_id)

    def session(self, job_id: str, after: int) -> Session:
        return self._client.session(job_id, after=after)

    def transcript(self, job_id: str) -> Transcript:
        return self._client.transcript(job_id)

    def redacted_audio(self, job_id: str) -> Iterator[bytes]:
        return self._client.audio(job_id)
