"""This module copies a pipe or a download to a file, because some formats can only be read by seeking."""

import hashlib
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import IO

from stenopool.errors import StenopoolError
from stenopool.storage.sources import check_size

_CHUNK_BYTES = 2**20


def spool(chunks: Iterable[bytes], folder: Path, max_bytes: int) -> Path:
    """Return a file in the folder that holds the chunks, and is named by their hash."""
    temporary, digest = folder / "incoming", hashlib.sha256()
    try:
        with temporary.open("wb") as file:
            for chunk in chunks:
                digest.update(chunk)
                file.write(chunk)
                check_size(file.tell(), max_bytes)
    except OSError as error:
        raise StenopoolError("source_not_found", f"It could not be copied: {error.strerror}.") from None
    copy = folder / digest.hexdigest()
    if not copy.exists():
        temporary.rename(copy)
    return copy


def read_chunks(file: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(file.read, _CHUNK_BYTES), b"")


def download_chunks(url: str, max_bytes: int) -> Iterator[bytes]:
    """Download for the user of this machine, so through their proxy and with no address guard."""
    from stenopool.network.http import LocalHttpClient, Unreachable
    from stenopool.storage.download import download

    try:
        yield from download(LocalHttpClient(), url, max_bytes)
    except Unreachable as error:
        raise StenopoolError("source_unreachable", str(error)) from None
