"""This module holds the methods of `client.speakers`, the tenant's library of voices."""

import os
import time
from collections.abc import Iterator
from typing import Any

from stenopool.client.connection import Connection
from stenopool.client.requests import idempotency_header, path_of
from stenopool.errors import StenopoolError
from stenopool.job import Job
from stenopool.library import EnrolledSpeaker, EnrolledSpeakerList
from stenopool.parsing.local_files import sample_read

_POLL_SECONDS = 1


class Speakers:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def add(self, name: str, *samples: str | os.PathLike[str] | bytes) -> EnrolledSpeaker:
        """Enrol a voice from files or s3:// addresses, and wait until that is done."""
        return self._enrol({"name": name, "samples": [sample_read(sample, "samples") for sample in samples]})

    def add_from(self, name: str, job: Job | str, speaker: str) -> EnrolledSpeaker:
        """Enrol one of the speakers of a job that has succeeded, and wait until that is done."""
        return self._enrol({"name": name, "job": job if isinstance(job, str) else job.id, "speaker": speaker})

    def list(self) -> Iterator[EnrolledSpeaker]:
        """Yield the speakers, newest first."""
        for page in self._connection.pages(EnrolledSpeakerList, "speakers"):
            yield from page.data

    def delete(self, speaker: EnrolledSpeaker | str) -> None:
        self._connection.send("DELETE", path_of("speakers", speaker), done_before=404)

    def _enrol(self, body: dict[str, Any]) -> EnrolledSpeaker:
        fetch = self._connection.fetch
        speaker = fetch(EnrolledSpeaker, "POST", "speakers", json=body, headers=idempotency_header(None))
        while speaker.state == "pending":
            time.sleep(_POLL_SECONDS)
            speaker = fetch(EnrolledSpeaker, "GET", path_of("speakers", speaker))
        if speaker.error:
            self.delete(speaker)
            raise StenopoolError(speaker.error.code, speaker.error.message)
        return speaker
