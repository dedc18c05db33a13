"""This module saves a run's results in a folder, and writes only what is missing or outdated there."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pydantic_core import to_json

from stenopool.errors import StenopoolError
from stenopool.formats import FORMATS, Style, in_language
from stenopool.formats.translation import UNTRANSLATED_FORMATS
from stenopool.models.languages import NAMES
from stenopool.saved import load_transcript
from stenopool.storage.exports import REDACTED_AUDIO_EXTENSION
from stenopool.transcript import Transcript
from stenopool_cli.console.terminal import print_warning
from stenopool_cli.transcribe.folder_table import FolderTable
from stenopool_cli.transcribe.inputs import Input
from stenopool_cli.transcribe.kept_transcripts import KeptTranscripts
from stenopool_cli.transcribe.output_folder import Origin, OutputFolder, is_output
from stenopool_cli.transcribe.outputs import Outputs, ReadAudio
from stenopool_cli.transcribe.places import TABLE_NAME, Places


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
        self._rows = FolderTable() if "parquet" in formats else None
        self._table_name = path.name if is_file and self._rows else TABLE_NAME
        self._places = Places(
            self._folder, kept, self._name, self._table_name, None if self._rows else self._file_name
        )
        # This has the stem of each recording with a transcript, by the stem that the recording came with.
        self.completed: dict[str, str] = {}
        self.left_alone: dict[str, None] = {}  # The files that someone else wrote or changed, in order.
        is_foreign = is_file and not self._folder.last_origin(path.name)
        if is_foreign and self._folder.has_content(path.name) and not overwrite:
            message = f"{path} was not written by Stenopool. --overwrite replaces it."
            raise StenopoolError("cannot_write", message)

    def is_own_output(self, entry: Input) -> bool:
        return entry.location.endswith(REDACTED_AUDIO_EXTENSION) and is_output(Path(entry.location))

    def placed(self, entry: Input, keys: Sequence[str], *, is_redacted: bool) -> Input | None:
        try:
            placed = self._places.place(
                entry, keys, self.stems, overwrite=self._overwrite, is_redacted=is_redacted
            )
            if not self._overwrite:
                self._places.check_stays_redacted(placed, is_redacted=is_redacted)
                self._check_corrections_survive(placed, keys)
        except StenopoolError as error:
            self.fail(f"{entry.name}: {error.message}")
            return None
        return placed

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
            self._complete(entry, key, is_redacted=entry.options.redacts)
        except StenopoolError as error:  # JSON that an edit has spoilt fails only its own recording.
            self.fail(error.message)
        return True

    def write(
        self, entry: Input, key: str | None, transcript: Transcript, audio: ReadAudio | None = None
    ) -> None:
        is_redacted = entry.options.redacts or bool(transcript.redactions)
        try:
            if not self._overwrite:  # Only the transcript shows whether an edit has redacted it.
                self._places.check_stays_redacted(entry, is_redacted=is_redacted)
        except StenopoolError as error:
            self.fail(f"{entry.name}: {error.message}")
            return
        self._places.record(entry, is_redacted=is_redacted)
        self._write_formats(entry, self._origin(entry, key), transcript, is_new=self._redo)
        if audio and self._is_audio_due(entry, key):
            self._folder.write(self._name(entry, REDACTED_AUDIO_EXTENSION), audio(), Origin(key))
        self._complete(entry, key, is_redacted=is_redacted)

    def keep(self, entry: Input, key: str | None, transcript: Transcript) -> None:
        if self._kept and key and not self._has_json(entry, key):
            self._kept.add(key, transcript)

    def finish(self) -> None:
        table = self._table_name
        if self._rows and not self._rows.is_empty and self._is_due(None, table, Origin(None)):
            earlier = self._folder.path / table if self._folder.origin(table) else None
            self._folder.write(table, self._rows.chunks(earlier), Origin(None))
        for file in self._places.tables_with_plain_rows():
            self.fail(f"{file} has rows from before this redaction. Remove it.")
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
        for language in () if self._file_name else transcript.translations:
            self._write_translation(entry, origin, transcript, language, is_new)
        if self._rows:
            owner = self._places.owner(
                entry, is_redacted=entry.options.redacts or bool(transcript.redactions)
            )
            self._rows.add(self._places.position(entry), owner, transcript)

    def _write_translation(
        self, entry: Input, origin: Origin, transcript: Transcript, language: str, is_new: bool
    ) -> None:
        stem = f"{entry.stem}.{language}"
        try:
            if stem in self.stems or self._folder.owner(stem):
                raise StenopoolError("cannot_write", f"{stem} is the name of another recording's outputs.")
            translation = in_language(transcript, language)
        except StenopoolError as error:
            self.fail(f"{entry.name}: {error.message}")
            return
        for chosen in (chosen for name, chosen in self._formats.items() if name not in UNTRANSLATED_FORMATS):
            if self._is_due(entry, name := f"{stem}.{chosen.extension}", origin, is_new):
                self._folder.write(name, [chosen.content(translation, self._style)], origin)

    def _complete(self, entry: Input, key: str | None, *, is_redacted: bool) -> None:
        self._places.record(entry, is_redacted=is_redacted)
        self.completed[self._places.first_stem(entry)] = entry.stem
        if entry.options.redacts:
            self._check_other_formats(entry, key)
            for file in self._places.plain_files_of_source(entry):
                self.fail(f"{file} is from before this redaction. Remove it.")

    def _check_corrections_survive(self, entry: Input, keys: Sequence[str]) -> None:
        """Stop before a new transcript takes the place of one that someone has corrected."""
        name = self._name(entry, "json")
        last = self._folder.last_origin(name)
        is_corrected = last and self._folder.has_content(name) and not self._folder.origin(name)
        if keys and last and is_corrected and (self._redo or last.transcript not in keys):
            message = f"{self._folder.path / name} has corrections, which a new transcript would lose. "
            raise StenopoolError("cannot_write", message + "Give another -o, or --overwrite.")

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
        languages = ["", *(f"{code}." for code in NAMES if not self._folder.owner(f"{entry.stem}.{code}"))]
        for name in (
            self._name(entry, code + one.extension) for code in languages for one in FORMATS.values()
        ):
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
