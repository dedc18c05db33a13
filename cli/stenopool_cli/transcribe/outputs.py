"""This module writes the command's results to a folder or to standard output."""

import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from stenopool.errors import printable
from stenopool.formats import FORMATS, FormatName, Style
from stenopool.storage.exports import REDACTED_AUDIO_EXTENSION
from stenopool.transcript import Segment, Transcript
from stenopool_cli.console.files import save_file, writing
from stenopool_cli.console.terminal import live_line
from stenopool_cli.transcribe.inputs import Input, OutputNames


@dataclass(frozen=True)
class Outputs:
    formats: list[FormatName]
    style: Style
    folder: Path | None
    live: bool
    redacted_audio: bool = False
    several: bool = False
    stems: OutputNames = field(
        default_factory=OutputNames
    )  # Shared, so that no batch overwrites another's results.

    def check(self) -> None:
        """Make sure that the folder can be written to, before any work is done."""
        if self.folder:
            with writing(self.folder):
                self.folder.mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=self.folder).close()

    def show(self, entry: Input, segments: list[Segment]) -> None:
        """Print live lines. They go to standard error if standard output is needed for a format."""
        stream = sys.stderr if self.formats and not self.folder else sys.stdout
        name = f"{printable(entry.stem)} " if self.several else ""
        stream.buffer.write("".join(f"{name}{live_line(segment)}\n" for segment in segments).encode())
        stream.buffer.flush()

    def write(self, entry: Input, transcript: Transcript) -> None:
        for name in self.formats:
            file_name = f"{entry.stem}.{FORMATS[name].extension}"
            content = FORMATS[name].render(transcript, self.style)
            if self.folder:
                save_file(self.folder / file_name, [content.encode()])
            else:
                headed = self.several or len(self.formats) > 1
                sys.stdout.buffer.write(
                    (f"==> {printable(file_name)} <==\n{content}\n" if headed else content).encode()
                )
                sys.stdout.buffer.flush()

    def write_audio(self, entry: Input, chunks: Iterable[bytes]) -> None:
        assert self.folder
        save_file(self.folder / f"{entry.stem}.{REDACTED_AUDIO_EXTENSION}", chunks)
