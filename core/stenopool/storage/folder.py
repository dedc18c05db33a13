"""This module keeps the storage in a local folder."""

import errno
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from stenopool.errors import DISK_FULL, NotFound, Outage
from stenopool.storage.disk_space import check_room


class FolderStorage:
    def __init__(self, root: Path) -> None:
        self._root = root

    @contextmanager
    def writer(self, key: str) -> Iterator[Callable[[bytes], object]]:
        path = self._root / key
        temporary = path.with_name(f"{path.name}.{secrets.token_hex(4)}.part")
        with _outages():
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                with temporary.open("wb") as file:

                    def write(data: bytes) -> None:
                        check_room(path.parent, len(data))
                        file.write(data)

                    yield write
                    file.flush()
                    os.fsync(file.fileno())  # The ledger is about to say that this exists.
                temporary.replace(path)
            finally:
                temporary.unlink(missing_ok=True)

    def read(self, key: str, offset: int, size: int) -> bytes:
        with _outages():
            try:
                with (self._root / key).open("rb") as file:
                    file.seek(offset)
                    return file.read(size)
            except FileNotFoundError:
                raise NotFound("object_missing", f"{key} is gone from storage.") from None

    def delete(self, key: str) -> None:
        with _outages():
            (self._root / key).unlink(missing_ok=True)

    def delete_folder(self, folder: str) -> None:
        with _outages():
            path = self._root / folder
            while path.exists():
                with suppress(FileNotFoundError):  # Another thread is removing the same files.
                    shutil.rmtree(path)

    def folders(self, folder: str) -> Iterator[str]:
        return (path.name for path in (self._root / folder).glob("*/"))

    def keeps_deleted_objects(self) -> bool:
        return False


@contextmanager
def _outages() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        summary = DISK_FULL if is_full else "The server's storage folder is unavailable."
        message = f"The storage folder failed: {error.strerror}."
        raise Outage("storage_unavailable", message, summary) from error
