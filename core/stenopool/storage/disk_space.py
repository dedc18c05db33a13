"""This module keeps some room on one machine's disk, because even deleting a job writes to the ledger."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from stenopool.errors import DISK_FULL, Outage

_MAX_MARGIN_BYTES = 32 * 2**20


def check_room(folder: Path, size: int = 0) -> None:
    """Raise Outage unless `size` bytes fit in the folder with a margin left for the ledger."""
    if shutil.disk_usage(folder).free - size < _margin(folder):
        raise Outage("storage_unavailable", f"The disk of {folder} is full.", DISK_FULL)


class DiskReserve:
    """A reserve is a filler file, deleted to make room when another program has used up the margin."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "reserve"

    def fill(self) -> None:
        """Write the file, unless it is there or would not leave the margin free."""
        with suppress(OSError, Outage):
            size = _margin(self._path.parent)
            if not self._path.exists():
                check_room(self._path.parent, 2 * size)
                self._path.write_bytes(os.urandom(size))  # Zeros could be compressed away.

    def release(self) -> None:
        self._path.unlink(missing_ok=True)


def _margin(folder: Path) -> int:
    return min(_MAX_MARGIN_BYTES, shutil.disk_usage(folder).total // 20)
