"""This module saves a run's results in a folder, and writes only what is missing or outdated there."""

import hashlib
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from pydantic_core import to_json

from stenopool.errors import StenopoolError
from stenopool.formats import FORMATS, Style, segment_table
from stenopool.saved import load_transcript
from stenopool.storage.exports import REDACTED_AUDIO_EXTENSION
from stenopool.transcript import Transcript
from stenopool_cli.console.terminal import print_warning
from stenopool_cli.transcribe.inputs import Input
from stenopool_cli.transcribe.kept_transcripts import KeptTranscripts
from stenopool_cli.transcribe.output_folder import Origin, OutputFolder
from stenopool_cli.transcribe.outputs import Outputs, ReadAudio


class SavedOutputs(Outputs):
    """Saved outputs are files in the folder `path` or, with `is_file`, the one file `path`.

    `kept` stores the transcripts that are not saved as JSON. With `redo`, no earlier transcript is used.
    """

    def __init__(
        self,
        formats: Sequence[str],
        style: Style,
        path: Path,
        kept: KeptTranscripts | None = None,
        *,
        is_file: bool = False,
        live: bool = False,
        redacted_audio: bool = False,
        overwrite: bool = False,
        redo: bool = False,
    ) -> None:
        super().__init__(formats, style, live=live)
        self._folder, self._kept, self._prints = OutputFolder(path.parent if is_file else path), kept, False
        self._file_name = path.name if is_file else None
        self._has_audio, self._overwrite, self._redo = redacted_audio, overwrite, redo
        self._rows = _Rows() if "parquet" in formats else None
        self.completed: set[str] = set()  # The stems that have a transcript, from this run or an earlier one.
        self.left_alone: dict[str, None] = {}  # The files that someone else wrote or changed, in order.
        is_foreign = is_file and not self._folder.last_origin(path.name)
        if is_foreign and self._folder.has_content(path.name) and not overwrite:
            message = f"{path} was not written by Stenopool. --overwrite replaces it."
            raise StenopoolError("cannot_write", message)

    def has_files(self, entry: Input, key: str) -> bool:
        origins = (self._folder.last_origin(self._name(entry, one.extension)) for one in FORMATS.values())
        is_written = any(origin and origin.transcript == key for origin in origins)
        return is_written or bool(self._rows and self._kept and self._kept.read(key))

    def complete_from_earlier_run(self, entry: Input, key: str) -> bool:
        if self._is_audio_due(entry, key) or self._redo:
            return False
        origin = self._origin(entry, key, self._corrections(entry, key))
        due = [name for name in self._file_names(entry) if self._is_due(entry, name, origin)]
        try:
            if due or self._rows:
                if not (transcript := self._earlier_transcript(entry, key)):
                    return False
                self._write_formats(entry, origin, replace(transcript, metadata=entry.options.metadata))
            self.completed.add(entry.stem)
        except StenopoolError as error:  # JSON that an edit has spoilt fails only its own recording.
            self.fail(error.message)
        return True

    def write(
        self, entry: Input, key: str | None, transcript: Transcript, audio: ReadAudio | None = None
    ) -> None:
        if entry.options.redacts:
            self._check_other_formats(entry, key)
        self._write_formats(entry, self._origin(entry, key), transcript, is_new=self._redo)
        if audio and self._is_audio_due(entry, key):
            self._folder.write(self._name(entry, REDACTED_AUDIO_EXTENSION), audio(), Origin(key))
        self.completed.add(entry.stem)

    def keep(self, entry: Input, key: str | None, transcript: Transcript) -> None:
        if self._kept and key and not self._has_json(entry, key):
            self._kept.add(key, transcript)

    def finish(self) -> None:
        table = self._file_name or "transcripts.parquet"
        if self._rows and self._rows.recordings and self._is_due(None, table, Origin(None)):
            self._folder.write(table, segment_table.table("parquet", self._rows.in_order()), Origin(None))
        if self.left_alone:
            first, more = self._folder.path / next(iter(self.left_alone)), len(self.left_alone) - 1
            which = f"{first} and {more:,} more were" if more else f"{first} was"
            remedy = "--overwrite replaces such files."
            print_warning(f"{which} changed, or not written by Stenopool, and so kept. {remedy}")

    def _write_formats(
        self, entry: Input, origin: Origin, transcript: Transcript, *, is_new: bool = False
    ) -> None:
        for name, chosen in zip(self._file_names(entry), self._formats.values(), strict=True):
            is_its_source = self._folder.path.resolve() / name == Path(entry.location).resolve()
            if not is_its_source and self._is_due(entry, name, origin, is_new):
                self._folder.write(name, [chosen.content(transcript, self._style)], origin)
        if self._rows:
            self._rows.add(self.stems.position(entry.stem), transcript)

    def _is_due(self, entry: Input | None, name: str, origin: Origin, is_new: bool = False) -> bool:
        """Say whether to write the file: it is missing or outdated, and nobody else wrote or changed it."""
        if written_from := self._folder.origin(name):
            return is_new or not origin.transcript or written_from != origin
        if self._overwrite or not self._folder.has_content(name):
            return True
        if name not in self.left_alone and entry and self._is_misleading(entry, name, origin):
            self.fail(f"{self._folder.path / name} was not made with these options, or from this recording.")
        self.left_alone[name] = None
        return False

    def _is_misleading(self, entry: Input, name: str, origin: Origin) -> bool:
        """Say whether a file that is kept holds another transcript, or may hold what is now redacted."""
        last = (self._folder.last_origin(name) or Origin(None)).transcript
        return last != origin.transcript if last and origin.transcript else entry.options.redacts

    def _check_other_formats(self, entry: Input, key: str | None) -> None:
        """Report each file that predates the recording's redaction, and delete its kept transcript."""
        for name in (self._name(entry, chosen.extension) for chosen in FORMATS.values()):
            last = self._folder.last_origin(name)
            if last and last.transcript != key:
                if self._kept and last.transcript:
                    self._kept.remove(last.transcript)
                if name not in self._file_names(entry) and self._folder.has_content(name):
                    self.fail(f"{self._folder.path / name} is from before this redaction. Remove it.")

    def _corrections(self, entry: Input, key: str) -> str | None:
        """Return the hash of the recording's saved JSON if someone has edited it and the edit is kept."""
        name = self._name(entry, "json")
        last, is_reset = self._folder.last_origin(name), self._overwrite and "json" in self._formats
        if is_reset or not last or last.transcript != key or self._folder.origin(name):
            return None
        return self._folder.digest(name)

    def _has_json(self, entry: Input, key: str) -> bool:
        saved = self._folder.origin(self._name(entry, "json"))
        return saved is not None and saved.transcript == key

    def _earlier_transcript(self, entry: Input, key: str) -> Transcript | None:
        if self._has_json(entry, key) or self._corrections(entry, key):
            return load_transcript(self._folder.path / self._name(entry, "json"))
        return self._kept.read(key) if self._kept else None

    def _origin(self, entry: Input, key: str | None, corrections: str | None = None) -> Origin:
        layout = to_json([self._style.model_dump(exclude_defaults=True), entry.options.metadata, corrections])
        return Origin(key, hashlib.sha256(layout).hexdigest()[:16])

    def _name(self, entry: Input, extension: str) -> str:
        """Return the name of a recording's file. If the user named a file, the others share its stem."""
        if not self._file_name or self._rows:
            return f"{entry.stem}.{extension}"
        (own,) = (chosen.extension for chosen in self._formats.values())
        return self._file_name if extension == own else self._file_name[: -len(own)] + extension

    def _file_names(self, entry: Input) -> list[str]:
        return [self._name(entry, chosen.extension) for chosen in self._formats.values()]

    def _is_audio_due(self, entry: Input, key: str | None) -> bool:
        # A manifest's row may have turned redaction off, and its audio would then be the original.
        is_wanted = self._has_audio and entry.options.redacts
        name = self._name(entry, REDACTED_AUDIO_EXTENSION)
        return is_wanted and self._is_due(entry, name, Origin(key), self._redo)


class _Rows:
    """A table's rows wait in a temporary file, so that they can be written in the order of the recordings."""

    def __init__(self) -> None:
        self.recordings: dict[int, tuple[int, int]] = {}
        self._file = tempfile.TemporaryFile()  # noqa: SIM115

    def add(self, position: int, transcript: Transcript) -> None:
        rows = FORMATS["jsonl"].content(transcript, Style())
        self.recordings[position] = self._file.tell(), len(rows)
        self._file.write(rows)

    def in_order(self) -> Iterator[bytes]:
        with self._file:
            for _, (offset, size) in sorted(self.recordings.items()):
                self._file.seek(offset)
                yield self._file.read(size)
