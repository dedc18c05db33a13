"""This module remembers what the command wrote to a folder, so it repeats no work and overwrites no edit.

The record is a hidden file with a line for each file that was written, and for each stem's owner. It holds
names and hashes, and no text.
"""

import hashlib
import json
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from stenopool.files import replacing, writing
from stenopool_cli.transcribe.inputs import folded_name
from stenopool_cli.transcribe.ownership import Owner

RECORD_NAME = ".stenopool-written"


class Origin(NamedTuple):
    """An origin says what a file was made from."""

    transcript: str | None  # A hash of the recording's version and its options, or None if unknown.
    layout: str = ""  # A hash of the layout options, the metadata and any corrections to the saved JSON.


class OutputFolder:
    def __init__(self, path: Path) -> None:
        """Make sure that the folder can be written to, before any work is done, and read its record."""
        self.path, self._record = path, path / RECORD_NAME
        self._origins: dict[str, dict[str, Origin]] = {}  # By a file's name, and then by its content's hash.
        self._owners: dict[str, Owner] = {}  # By a stem's folded name.
        self._stems: defaultdict[str, set[str]] = defaultdict(set)  # By the hash of a source.
        with writing(path):
            path.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=path).close()
            for line in self._record.read_bytes().splitlines() if self._record.exists() else []:
                with suppress(ValueError, TypeError):  # A crash may have cut a line short.
                    self._read(json.loads(line))

    def owner(self, stem: str) -> Owner | None:
        return self._owners.get(folded_name(stem))

    def stems_of(self, source: str) -> dict[str, Owner]:
        """Return the stems of the outputs that come from this source, each with its owner."""
        owners = {stem: self._owners[folded_name(stem)] for stem in sorted(self._stems[source])}
        return {stem: owner for stem, owner in owners.items() if owner.source == source}

    def record_owner(self, stem: str, owner: Owner) -> None:
        if self.owner(stem) != owner:
            self._read(entry := {"stem": stem, "owner": owner})
            with writing(self._record):
                self._append(entry)

    def origin(self, name: str) -> Origin | None:
        """Return what the file was made from, or None if it is missing, changed or not recorded."""
        return self._origins[name].get(self.digest(name) or "") if name in self._origins else None

    def digest(self, name: str) -> str | None:
        with writing(file := self.path / name):
            return _digest(file) if file.is_file() else None

    def last_origin(self, name: str) -> Origin | None:
        """Return what the file was last written from, whatever has become of it since."""
        return next(reversed(self._origins.get(name, {}).values()), None)

    def has_content(self, name: str) -> bool:
        with writing(file := self.path / name):
            return file.is_file() and file.stat().st_size > 0

    def write(self, name: str, chunks: Iterable[bytes], origin: Origin) -> None:
        """Record the new file before it replaces the old, so that a crash leaves no unrecorded file."""
        digest = hashlib.sha256()
        with replacing(self.path / name) as file:
            for chunk in chunks:
                digest.update(chunk)
                file.write(chunk)
            self._append([name, digest.hexdigest(), *origin])
        self._note(name, digest.hexdigest(), origin)

    def _append(self, entry: object) -> None:
        with self._record.open("a") as record:
            record.write("\n" + json.dumps(entry))

    def _read(self, entry: Any) -> None:
        if isinstance(entry, dict):
            self._owners[folded_name(entry["stem"])] = owner = Owner(*entry["owner"])
            self._stems[owner.source].add(entry["stem"])
        else:
            name, digest, *origin = entry
            self._note(name, digest, Origin(*origin))

    def _note(self, name: str, digest: str, origin: Origin) -> None:
        versions = self._origins.setdefault(name, {})
        versions.pop(digest, None)
        versions[digest] = origin


def is_output(file: Path) -> bool:
    """Say whether the record of the file's folder, or of a folder above, lists the file's content."""
    records = [folder / RECORD_NAME for folder in file.resolve().parents if (folder / RECORD_NAME).is_file()]
    return any(_digest(file).encode() in record.read_bytes() for record in records)


def _digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
