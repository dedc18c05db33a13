"""This module is the command's backend on a server."""

import hashlib
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from stenopool.client import Client
from stenopool.errors import StenopoolError
from stenopool.job import ACTIVE, WAITING_ITS_TURN, Job, Session
from stenopool.options import JobOptions
from stenopool.settings import Settings
from stenopool.storage.sources import Source, file_path
from stenopool.transcript import Transcript
from stenopool_cli.console.terminal import print_message, print_warning

# A wrong address should be reported at once, but a run should outlast a restart of the server.
_SHORT_RETRY_SECONDS, _LONG_RETRY_SECONDS = 2, 600


def connect(settings: Settings, server: str | None, *, long_retries: bool = False) -> Client:
    key = settings.api_key.get_secret_value() if settings.api_key else None
    seconds = _LONG_RETRY_SECONDS if long_retries else _SHORT_RETRY_SECONDS
    return Client(server or settings.server, key, retry_seconds=seconds)


class WaitReporter:
    """A wait reporter prints each reason why work is held up, once."""

    def __init__(self) -> None:
        self._said = {None, WAITING_ITS_TURN}

    def report(self, cause: str | None) -> None:
        if cause not in self._said:
            self._said.add(cause)
            print_warning(f"{cause} Waiting.")


class RemoteBackend:
    poll_seconds = 0.5

    def __init__(self, client: Client, token: bytes) -> None:
        self.client, self.token, self.waits = client, token, WaitReporter()

    def submit(self, name: str, source: Source, options: JobOptions, key: str | None) -> str:
        recording = source.url if source.url.startswith("s3://") else file_path(source)
        key = hashlib.sha256(self.token + ascii(key).encode()).hexdigest()
        try:
            job = self.client.submit(recording, options, name=name, idempotency_key=key)
        except OSError as error:
            raise StenopoolError("source_forbidden", f"{error.strerror}.") from None
        if job.state == "cancelled":
            self.client.retry(job)
        return job.id

    def poll(self, job_ids: Sequence[str]) -> dict[str, Job | float]:
        jobs = list(self.client.jobs(ids=job_ids))
        for job in jobs:
            self.waits.report(job.waiting_for if job.state in ACTIVE else None)
        return {job.id: job.progress if job.state in ACTIVE else job for job in jobs}

    def session(self, job_id: str, after: int) -> Session:
        return self.client.session(job_id, after=after)

    def transcript(self, job_id: str) -> Transcript:
        return self.client.transcript(job_id)

    def redacted_audio(self, job_id: str) -> Iterator[bytes]:
        return self.client.audio(job_id)


@contextmanager
def remote_backend(settings: Settings, server: str, folder: Path) -> Iterator[RemoteBackend]:
    with connect(settings, server) as client:
        next(client.jobs(), None)  # A wrong address or key fails here, before the long retries begin.
    # This random token goes into each idempotency key, so that only an interrupted run finds its jobs again.
    if (token := folder / "token").exists():
        print_message("Going on from an interrupted run.")
    else:
        token.write_bytes(secrets.token_bytes(16))
    with connect(settings, server, long_retries=True) as client:
        yield RemoteBackend(client, token.read_bytes())
