"""This module finds the files of a folder that have arrived whole. It asks, since shares send no events."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache

import psutil

from stenopool.selection import Selection

_BEING_COPIED = (".part", ".partial", ".filepart", ".tmp", ".temp", ".crdownload", ".download")

Version = tuple[int, int, int]  # A file's size, and the times at which its content and its inode changed.


class Arrivals:
    def __init__(self, folders: Sequence[str], selection: Selection, settle_seconds: float) -> None:
        self._folders, self._settle_seconds = folders, settle_seconds
        self._skips = lru_cache(maxsize=None)(selection.skips)
        self._changing: dict[str, tuple[Version, float]] = {}  # Each version, with when it was first seen.

    def whole(self, handled: Mapping[str, Version]) -> dict[str, Version]:
        """Return the files in a version that is not yet handled, has settled, and is open to no writer."""
        now, seen = time.monotonic(), self._changing
        new = {
            path: own for f in self._folders for path, own in self._scan(f, "") if handled.get(path) != own
        }
        self._changing = {
            path: seen[path] if path in seen and seen[path][0] == own else (own, now)
            for path, own in new.items()
        }
        settled = [
            path
            for path, (version, since) in self._changing.items()
            if version[0] and since < now and now - since >= self._settle_seconds
        ]
        written = _open_for_writing() if settled else set()
        return {path: new[path] for path in settled if os.path.realpath(path) not in written}

    def _scan(self, folder: str, below: str) -> Iterator[tuple[str, Version]]:
        with suppress(OSError), os.scandir(folder) as entries:  # A share may be away for a while.
            for entry in entries:
                with suppress(OSError):
                    if entry.is_dir(follow_symlinks=False):
                        yield from self._scan(entry.path, f"{below}{entry.name}/")
                    elif not (entry.name.lower().endswith(_BEING_COPIED) or self._skips(below + entry.name)):
                        facts = entry.stat()
                        yield entry.path, (facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns)


def _open_for_writing() -> set[str]:
    """Return the files that a process of this machine is writing, as far as the system tells."""
    files = (
        file for process in psutil.process_iter(["open_files"]) for file in process.info["open_files"] or ()
    )
    return {file.path for file in files if getattr(file, "mode", "r") != "r"}
