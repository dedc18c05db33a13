"""This module finds each recording of a run its place in the output folder, among those of earlier runs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from stenopool.errors import StenopoolError
from stenopool.formats import FORMATS
from stenopool.saved import load_transcript
from stenopool.storage.exports import REDACTED_AUDIO_EXTENSION
from stenopool_cli.transcribe.folder_table import owners_in
from stenopool_cli.transcribe.inputs import Input, OutputNames, folded_name
from stenopool_cli.transcribe.kept_transcripts import KeptTranscripts
from stenopool_cli.transcribe.output_folder import OutputFolder
from stenopool_cli.transcribe.ownership import Owner, owner_of, stems_for

TABLE_NAME = "transcripts.parquet"
_EXTENSIONS = [*(chosen.extension for chosen in FORMATS.values()), REDACTED_AUDIO_EXTENSION]
_SOMEONE_ELSE = Owner("", "", is_redacted=False)


class _Place(NamedTuple):
    position: int
    first_stem: str
    owner: Owner
    was_redacted: bool


class Places:
    def __init__(
        self,
        folder: OutputFolder,
        kept: KeptTranscripts | None,
        name_of: Callable[[Input, str], str],
        table_name: str,
        named_file: str | None,
    ) -> None:
        """`name_of` names an entry's file by its extension. `named_file` is the one that the user chose."""
        self._folder, self._kept, self._name_of = folder, kept, name_of
        self._tables, self._named_file = dict.fromkeys([table_name, TABLE_NAME]), named_file
        self._places: dict[str, _Place] = {}
        self._redacted_sources: set[str] = set()

    def place(
        self,
        entry: Input,
        keys: Sequence[str],
        in_this_run: OutputNames,
        *,
        overwrite: bool,
        is_redacted: bool,
    ) -> Input:
        """Return the entry under the first of its names that is free or its own."""
        owner = owner_of(entry, self._folder.path, is_redacted=False)
        for stem in stems_for(entry, owner):
            if folded_name(stem) in self._places or (stem != entry.stem and stem in in_this_run):
                continue
            holder = self._holder(placed := replace(entry, stem=stem), keys, owner)
            if self._is_rendered_beside_its_own(placed, holder, is_redacted=is_redacted):
                holder = owner = self._folder.owner(self._stem(placed)) or owner
            if not holder or holder.is_same_as(owner) or (self._named_file and overwrite):
                was_redacted = bool(holder and holder.is_redacted)
                self._places[folded_name(stem)] = _Place(len(self._places), entry.stem, owner, was_redacted)
                return placed
            if self._named_file:
                break
        files, named = self._files(entry), self._folder.path / (self._named_file or "")
        message = f"{named} is of another recording or task. --overwrite replaces it."
        if named not in files:
            held = files[0] if files else self._folder.path / TABLE_NAME
            message = f"{held} has another recording or task under that name. "
            message += "Choose another name, or give --overwrite."
        raise StenopoolError("cannot_write", message)

    def owner(self, entry: Input, *, is_redacted: bool) -> Owner:
        return self._place(entry).owner._replace(is_redacted=is_redacted)

    def position(self, entry: Input) -> int:
        return self._place(entry).position

    def first_stem(self, entry: Input) -> str:
        return self._place(entry).first_stem

    def record(self, entry: Input, *, is_redacted: bool) -> None:
        self._folder.record_owner(self._stem(entry), owner := self.owner(entry, is_redacted=is_redacted))
        self._redacted_sources |= {owner.source} if entry.options.redacts else set()

    def check_stays_redacted(self, entry: Input, *, is_redacted: bool) -> None:
        if not is_redacted and (
            self._place(entry).was_redacted or self.owner(entry, is_redacted=True) in self._table_owners
        ):
            message = f"Its transcript in {self._folder.path} is redacted, and this one would not be. "
            raise StenopoolError("cannot_write", message + "Redact it, or give another -o or --overwrite.")

    def plain_files_of_source(self, entry: Input) -> Iterator[Path]:
        """Yield the recording's unredacted files under other names, such as those of its translation."""
        for stem, owner in self._folder.stems_of(self._place(entry).owner.source).items():
            if not owner.is_redacted and folded_name(stem) not in self._places:
                files = (self._folder.path / f"{stem}.{extension}" for extension in _EXTENSIONS)
                yield from filter(Path.exists, files)

    def tables_with_plain_rows(self) -> Iterator[Path]:
        """Yield the tables that have unredacted rows of a recording that this run has redacted."""
        for name in self._tables if self._redacted_sources else ():
            if any(not o.is_redacted and o.source in self._redacted_sources for o in self._owners_in(name)):
                yield self._folder.path / name

    def _is_rendered_beside_its_own(self, entry: Input, holder: Owner | None, *, is_redacted: bool) -> bool:
        """Say whether the entry is a saved transcript whose stem is held by its own recording."""
        if self._path(entry, "json").resolve() == Path(entry.location).resolve():
            return True
        if not (entry.recording and self._named_file):
            return False
        last = self._folder.last_origin(self._named_file)
        recording = owner_of(
            replace(entry, location=entry.recording), self._folder.path, is_redacted=is_redacted
        )
        # The transcript does not show its task, so it replaces no file that a transcription wrote.
        return holder == recording and not (last and last.transcript)

    def _holder(self, entry: Input, keys: Sequence[str], own: Owner) -> Owner | None:
        """Return the owner of the outputs under the entry's stem, or None if there are none."""
        holder = self._folder.owner(self._stem(entry))
        if holder:
            return holder if self._files(entry) or holder in self._table_owners else None
        origins = (self._folder.last_origin(self._name_of(entry, extension)) for extension in _EXTENSIONS)
        if not (written := {o.transcript for o in origins if o and o.transcript}) or not self._files(entry):
            return None
        # The record names no owner for these files, so their transcript must show it.
        if written & set(keys):
            return own._replace(is_redacted=entry.options.redacts)
        earlier = self._kept.read(min(written)) if self._kept else None
        with suppress(StenopoolError):
            earlier = earlier or load_transcript(self._path(entry, "json"))
        is_own = earlier and earlier.source == entry.source and not own.variant
        return own._replace(is_redacted=bool(earlier.redactions)) if earlier and is_own else _SOMEONE_ELSE

    @cached_property
    def _table_owners(self) -> set[Owner]:
        return self._owners_in(next(iter(self._tables)))

    def _owners_in(self, table: str) -> set[Owner]:
        listed = owners_in(self._folder.path / table) if self._folder.origin(table) else []
        return {owner for owner, _ in listed if owner}

    def _place(self, entry: Input) -> _Place:
        return self._places[folded_name(entry.stem)]

    def _stem(self, entry: Input) -> str:
        return self._name_of(entry, "json")[: -len(".json")]

    def _path(self, entry: Input, extension: str) -> Path:
        return self._folder.path / self._name_of(entry, extension)

    def _files(self, entry: Input) -> list[Path]:
        names = (self._name_of(entry, extension) for extension in _EXTENSIONS)
        return [
            self._folder.path / n
            for n in names
            if self._folder.last_origin(n) and self._folder.has_content(n)
        ]
