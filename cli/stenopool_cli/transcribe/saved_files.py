"""This module finds and reads the saved transcripts that a command was given, as files or in folders."""

from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from stenopool.errors import StenopoolError
from stenopool.saved import load_transcript
from stenopool.transcript import Transcript
from stenopool_cli.console.terminal import print_error


class SavedFile(NamedTuple):
    path: Path
    stem: PurePosixPath  # The file's path below the folder that was given, without `.json`.
    transcript: Transcript


class SavedFiles:
    """Iterating reads one file at a time. A bad file is reported, counted in `failures` and skipped."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths, self.failures = paths, 0

    def __iter__(self) -> Iterator[SavedFile]:
        count = 0
        for given in self._paths:
            for path in files_in(given, ".json") if given.is_dir() else [given]:
                try:
                    transcript = load_transcript(path)
                except StenopoolError as error:
                    if path is given or error.code != "not_a_transcript":  # A folder holds other JSON too.
                        self.failures += 1
                        print_error(error.message)
                    continue
                count += 1
                yield SavedFile(path, stem_of(path, given if given.is_dir() else given.parent), transcript)
        if not (count or self.failures):
            places = ", ".join(map(str, self._paths))
            message = f"There are no transcripts in {places}. Save them with -f json."
            raise StenopoolError("no_transcripts", message)


def files_in(folder: Path, suffix: str) -> list[Path]:
    """Return the files that have this extension in any case, except hidden ones."""
    found = (path for path in folder.rglob("*") if path.suffix.lower() == suffix and path.is_file())
    return sorted(
        path for path in found if not any(p.startswith(".") for p in path.relative_to(folder).parts)
    )


def stem_of(path: Path, folder: Path) -> PurePosixPath:
    return PurePosixPath(*path.relative_to(folder).with_suffix("").parts)
