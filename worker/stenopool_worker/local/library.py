"""This module is the speaker library of one machine, which local runs and `stenopool serve` there share."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from stenopool.errors import StenopoolError
from stenopool.ids import check_id
from stenopool.ledger.database import Database
from stenopool.ledger.library import Library
from stenopool.library import EnrolledSpeaker, Enrolment
from stenopool.parsing.fields import parsed
from stenopool.parsing.local_files import sample_read
from stenopool.parsing.speakers import inline_audio
from stenopool.pipeline.enrolment import LibraryEntry, excerpts_of
from stenopool.settings import Settings, read_settings
from stenopool.storage.sources import SourceReader, file_source, read_file
from stenopool.tenant import ADMIN
from stenopool.transcript import Transcript
from stenopool_migrations import migrate
from stenopool_worker.audio.media_file import MediaFile
from stenopool_worker.speakers.enrolment import entry_of_excerpts, entry_of_samples
from stenopool_worker.speakers.samples import open_recording
from stenopool_worker.steps.speakers.known_speakers import in_memory


class SpeakerLibrary:
    def __init__(self, *, settings: Settings | None = None) -> None:
        self._settings = settings or read_settings()

    def add(self, name: str, *samples: str | os.PathLike[str] | bytes) -> EnrolledSpeaker:
        """Enrol a voice from files, each of which has that person alone."""
        given = parsed(Enrolment, {"name": name, "samples": [sample_read(one, "samples") for one in samples]})
        if not all(audio := [inline_audio(sample) or b"" for sample in given.samples]):
            raise StenopoolError("invalid_option", "samples: an s3:// address needs a server.", "samples")
        return self._store(*entry_of_samples(self._settings, given.name, list(map(in_memory, audio))))

    def add_from(
        self, name: str, transcript: Transcript, speaker: str, recording: str | os.PathLike[str] | None = None
    ) -> EnrolledSpeaker:
        """Enrol one of a transcript's speakers. `recording` is needed if its source has moved."""
        given = parsed(Enrolment, {"name": name, "job": "local", "speaker": speaker})
        if not (path := Path(recording or transcript.source or "")).is_file():
            message = f"The transcript's recording is not at {path.absolute()}. Give its path."
            raise StenopoolError("source_not_found", message)
        size = (source := file_source(path)).size or 0
        opener = partial(
            open_recording, MediaFile(SourceReader(partial(read_file, source), size), size, path.suffix)
        )
        return self._store(
            *entry_of_excerpts(self._settings, given.name, excerpts_of(transcript, speaker), opener)
        )

    def list(self) -> Iterator[EnrolledSpeaker]:
        """Yield the speakers, newest first."""
        with library_at_home(self._settings) as library:
            return iter(library.page(None, scope=ADMIN))

    def delete(self, speaker: EnrolledSpeaker | str) -> None:
        its_id = check_id("speaker", speaker.strip() if isinstance(speaker, str) else speaker.id)
        with library_at_home(self._settings) as library:
            library.delete(library.speaker(its_id, ADMIN).id)

    def _store(self, entry: LibraryEntry, speech_seconds: float) -> EnrolledSpeaker:
        with library_at_home(self._settings) as library:
            return library.speaker(library.add(ADMIN, entry, speech_seconds))


@contextmanager
def library_at_home(settings: Settings) -> Iterator[Library]:
    database = Database(settings.model_copy(update={"database_url": None}).ledger_url)
    try:
        migrate(database)
        yield Library(database)
    finally:
        database.engine.dispose()
