"""This module keeps the transcripts of runs that saved no JSON, so that another format needs no model.

They are kept under STENOPOOL_HOME and not beside the outputs, because users share their output folders.
"""

import time
from contextlib import suppress
from pathlib import Path

from stenopool.errors import StenopoolError
from stenopool.files import save_file
from stenopool.saved import load_transcript
from stenopool.transcript import Transcript

_KEPT_SECONDS = 30 * 24 * 3600


class KeptTranscripts:
    def __init__(self, home: Path) -> None:
        self._folder = home.expanduser() / "transcripts"
        for file in self._folder.glob("*.json"):
            with suppress(OSError):
                if time.time() - file.stat().st_mtime > _KEPT_SECONDS:
                    file.unlink()

    def read(self, key: str) -> Transcript | None:
        with suppress(StenopoolError, OSError):
            transcript = load_transcript(file := self._folder / f"{key}.json")
            file.touch()
            return transcript
        return None

    def remove(self, key: str) -> None:
        (self._folder / f"{key}.json").unlink(missing_ok=True)

    def add(self, key: str, transcript: Transcript) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        save_file(self._folder / f"{key}.json", [transcript.render("json").encode()])
