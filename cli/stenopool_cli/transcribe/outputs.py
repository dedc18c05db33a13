"""This module says what a run does with its transcripts, and prints them where it has no folder."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import cast

from stenopool.errors import printable
from stenopool.formats import FORMATS, FormatName, Style
from stenopool.transcript import Segment, Transcript
from stenopool_cli.console.terminal import live_line, print_message
from stenopool_cli.transcribe.inputs import Input, OutputNames

ReadAudio = Callable[[], Iterable[bytes]]


class Outputs(ABC):
    """Outputs take each transcript of a run. A `key` stands for its recording and its options."""

    wants_transcripts = True
    prints = False
    succeeded = True

    def __init__(self, formats: Sequence[str], style: Style, *, live: bool = False) -> None:
        self.live, self.several = live, False
        self.stems = OutputNames()  # They are shared, so that no batch overwrites another's results.
        self._formats = {name: FORMATS[cast(FormatName, name)] for name in formats if name != "parquet"}
        self._style = style

    def show(self, entry: Input, segments: list[Segment]) -> None:
        """Print live lines. They go to standard error if standard output is needed for a format."""
        stream = sys.stderr if self.prints else sys.stdout
        name = f"{printable(entry.stem)} " if self.several else ""
        stream.buffer.write("".join(f"{name}{live_line(segment)}\n" for segment in segments).encode())
        stream.buffer.flush()

    def complete_from_earlier_run(self, entry: Input, key: str) -> bool:
        """Write what the recording still lacks without transcribing it, and say whether that was possible."""
        return False

    @abstractmethod
    def write(
        self, entry: Input, key: str | None, transcript: Transcript, audio: ReadAudio | None = None
    ) -> None: ...

    def keep(self, entry: Input, key: str, transcript: Transcript) -> None:  # noqa: B027
        """Make sure that a later run finds this transcript, which has been written."""

    def finish(self) -> None:  # noqa: B027
        """Write and say what is about the whole run."""


class PrintedOutputs(Outputs):
    def __init__(self, formats: Sequence[str], style: Style, *, live: bool = False) -> None:
        super().__init__(formats, style, live=live)
        self.wants_transcripts = self.prints = bool(formats)

    def write(
        self, entry: Input, key: str | None, transcript: Transcript, audio: ReadAudio | None = None
    ) -> None:
        for chosen in self._formats.values():
            content, banner = (
                chosen.content(transcript, self._style),
                f"==> {entry.stem}.{chosen.extension} <==",
            )
            if len(self._formats) > 1 or (self.several and not chosen.joins):
                content = f"{printable(banner)}\n".encode() + content + b"\n"
            elif self.several:  # A program reads these, so only the reader of standard error gets the name.
                print_message(banner)
            sys.stdout.buffer.write(content)
            sys.stdout.buffer.flush()
