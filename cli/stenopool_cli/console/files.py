"""This module writes the files that a command saves for its user."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from stenopool.errors import StenopoolError


def save_file(path: Path, chunks: Iterable[bytes]) -> None:
    """Write the file so that it appears whole or not at all."""
    temporary = path.parent / f".stenopool-{os.getpid()}.part"
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with temporary.open("wb") as file:
                file.writelines(chunks)
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StenopoolError("cannot_write", f"Cannot write {path}: {error.strerror}.") from None
