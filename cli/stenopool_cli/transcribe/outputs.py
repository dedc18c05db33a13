"""This module writes the command's results to a folder or to standard output."""

import hashlib
import sys
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

from pydantic_core import to_json

from stenopool.errors import printable
from stenopool.formats import FORMATS, FormatName, Style, segment_table
from stenopool.saved import load_transcript
from stenopool.storage.exports import REDACTED_AUDIO_EXTENSION
from stenopool.transcript import Segment, Transcript
from stenopool_cli.console.terminal import live_line, print_error, print_message
from stenopool_cli.transcribe.inputs import Input, OutputNames
from stenopool_cli.transcribe.kept_transcripts import KeptTranscripts
from stenopool_cli.transcribe.output_folder import Origin, OutputFolder

TABLE_NAME = "transcripts.parquet"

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


class SavedOutputs(Outputs):
    def __init__(
        self,
        formats: Sequence[str],
        style: Style,
        folder: Path,
        kept: KeptTranscripts | None = None,
        *,
        live: bool = False,
        redacted_audio: bool = False,
        overwrite: bool = False,
        redo: bool = False,
    ) -> None:
        super().__init__(formats, style, live=live)
        self._folder, self._kept = OutputFolder(folder), kept
        self._has_audio, self._overwrite, self._redo = redacted_audio, overwrite, redo
        self._rows = _Rows() if "parquet" in formats else None
        self.left_alone: dict[str, None] = {}  # These files hold someone's own work.

    def complete_from_earlier_run(self, entry: Input, key: str) -> bool:
        if self._redo:
            return False
        origin = self._origin(entry, key)
        if self._wants_audio(entry) and self._is_due(entry, _audio_name(entry), Origin(key)):
            return False
        due = [name for name in self._file_names(entry) if self._is_due(entry, name, origin)]
        if not (due or self._rows):
            return True
        if not (transcript := self._earlier_transcript(entry, key)):
            return False
        self._write_formats(entry, origin, replace(transcript, metadata=entry.options.metadata))
        return True

    def write(
        self, entry: Input, key: str | None, transcript: Transcript, audio: ReadAudio | None = None
    ) -> None:
        self._write_formats(entry, self._origin(entry, key), transcript, is_new=self._redo)
        if (
            audio
            and self._wants_audio(entry)
            and self._is_due(entry, _audio_name(entry), Origin(key), self._redo)
        ):
            self._folder.write(_audio_name(entry), audio(), Origin(key))

    def keep(self, entry: Input, key: str, transcript: Transcript) -> None:
        saved = self._folder.origin(f"{entry.stem}.json")
        if self._kept and not (saved and saved.transcript == key):
            self._kept.add(key, transcript)

    def finish(self) -> None:
        if self._rows and self._rows.recordings and self._is_due(None, TABLE_NAME, Origin(None)):
            self._folder.write(
                TABLE_NAME, segment_table.table("parquet", self._rows.in_order()), Origin(None)
            )
        if self.left_alone:
            first, more = self._folder.path / next(iter(self.left_alone)), len(self.left_alone) - 1
            which = f"{first} and {more:,} more were" if more else f"{first} was"
            message = (
                f"{which} changed, or not written by Stenopool, and so kept. --overwrite replaces such files."
            )
            print_message(f"warning: {message}", "yellow")

    def _write_formats(
        self, entry: Input, origin: Origin, transcript: Transcript, *, is_new: bool = False
    ) -> None:
        for name, chosen in zip(self._file_names(entry), self._formats.values(), strict=True):
            if self._is_due(entry, name, origin, is_new):
                self._folder.write(name, [chosen.content(transcript, self._style)], origin)
        if self._rows:
            self._rows.add(self.stems.position(entry.stem), transcript)

    def _is_due(self, entry: Input | None, name: str, origin: Origin, is_new: bool = False) -> bool:
        """Say whether to write the file, because it is missing or outdated and holds nobody's work."""
        if written_from := self._folder.origin(name):
            return is_new or not origin.transcript or written_from != origin
        if self._overwrite or not self._folder.has_content(name):
            return True
        if name not in self.left_alone and entry and self._is_misleading(entry, name, origin):
            self.succeeded = False
            print_error(
                f"{self._folder.path / name} was not made with these options, or from this recording."
            )
        self.left_alone[name] = None
        return False

    def _is_misleading(self, entry: Input, name: str, origin: Origin) -> bool:
        """Say whether a file that is left alone holds another transcript, or may hold secrets."""
        last = (self._folder.last_origin(name) or Origin(None)).transcript
        return last != origin.transcript if last and origin.transcript else entry.options.redacts

    def _earlier_transcript(self, entry: Input, key: str) -> Transcript | None:
        """Return the saved JSON with any corrections that are to stay, or else a kept transcript."""
        name = f"{entry.stem}.json"
        is_reset = self._overwrite and "json" in self._formats
        origin = self._folder.origin(name) or (None if is_reset else self._folder.last_origin(name))
        if origin and origin.transcript == key and self._folder.has_content(name):
            return load_transcript(self._folder.path / name)
        return self._kept.read(key) if self._kept else None

    def _origin(self, entry: Input, key: str | None) -> Origin:
        layout = to_json([self._style.model_dump(exclude_defaults=True), entry.options.metadata])
        return Origin(key, hashlib.sha256(layout).hexdigest()[:16])

    def _file_names(self, entry: Input) -> list[str]:
        return [f"{entry.stem}.{chosen.extension}" for chosen in self._formats.values()]

    def _wants_audio(self, entry: Input) -> bool:
        # A manifest's row may have turned redaction off, and its audio would then be the original.
        return self._has_audio and entry.options.redacts


class _Rows:
    """This holds a table's rows on disk, so that they can be written in the order of their recordings."""

    def __init__(self) -> None:
        self.recordings: dict[int, tuple[int, int]] = {}
        self._file = tempfile.TemporaryFile()  # noqa: SIM115

    def add(self, position: int, transcript: Transcript) -> None:
        self.recordings[position] = (
            self._file.tell(),
            self._file.write(segment_table.jsonl(transcript).encode()),
        )

    def in_order(self) -> Iterator[bytes]:
        with self._file:
            for _, (offset, size) in sorted(self.recordings.items()):
                self._file.seek(offset)
                yield self._file.read(size)


def _audio_name(entry: Input) -> str:
    return f"{entry.stem}.{REDACTED_AUDIO_EXTENSION}"
