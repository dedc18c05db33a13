"""This module reads a job's source: an upload, an S3 object, a web address or a local file."""

import io
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from urllib.parse import quote, unquote, unquote_to_bytes, urlsplit

from stenopool.errors import StenopoolError, TooLarge
from stenopool.network.addresses import is_web_url
from stenopool.storage import Storage
from stenopool.storage.keys import upload_key

UPLOAD = "upload:"
_READ_BYTES = 4 * 2**20

RangeReader = Callable[[int, int], bytes]  # Takes an offset and a size.


@dataclass(frozen=True)
class Source:
    url: str
    size: int | None = None
    version: str | None = None  # Checked on every read, so that a job never mixes two recordings.

    @property
    def needs_download(self) -> bool:
        """Say whether this is a web URL with no stored copy yet. A URL may expire, or not serve ranges."""
        return is_web_url(self.url) and self.size is None

    @property
    def name(self) -> str:
        path = unquote(urlsplit(self.url).path) if is_web_url(self.url) else self.url
        return path.rstrip("/").rpartition("/")[2] or "recording"


def check_size(size: int, limit: int) -> None:
    if size > limit:
        message = f"The recording is larger than the limit of {limit:,} bytes (STENOPOOL_MAX_SOURCE_BYTES)."
        raise TooLarge("source_too_large", message)


def pin_version(source: Source) -> Source:
    """Return the source with the size and the version that it has now, unless it has them already."""
    if source.size is not None:
        return source
    if source.url.startswith("s3://"):
        from stenopool.storage.user_buckets import describe_source

        size, etag = describe_source(source.url)
        return replace(source, size=size, version=etag)
    try:
        status = file_path(source).stat()
    except OSError as error:
        raise _unreadable(error) from None
    return replace(source, size=status.st_size, version=_file_version(status))


def range_reader(source: Source, job_id: str, storage: Storage) -> RangeReader:
    """Return a function that reads byte ranges of a source whose version is pinned."""
    if source.url == UPLOAD or is_web_url(source.url):
        return partial(storage.read, upload_key(job_id, source.version))
    if source.url.startswith("s3://"):
        from stenopool.storage.user_buckets import read_source

        return partial(read_source, source.url, source.version or "")
    return partial(read_file, source)


class SourceReader:
    """A source as a seekable file. Reading by byte ranges needs no scratch disk."""

    def __init__(self, fetch: RangeReader, size: int) -> None:
        self._fetch, self._size = fetch, size
        self._position = self._cached_at = 0
        self._cached = b""

    def read(self, size: int) -> bytes:
        if self._position >= self._size:
            return b""
        if not 0 <= self._position - self._cached_at < len(self._cached):
            self._cached = self._fetch(self._position, min(_READ_BYTES, self._size - self._position))
            self._cached_at = self._position
        start = self._position - self._cached_at
        data = self._cached[start : start + size]
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origin = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}[whence]
        self._position = max(0, origin + offset)
        return self._position

    def tell(self) -> int:
        return self._position


def file_source(path: Path) -> Source:
    return pin_version(Source("file:" + quote(os.fsencode(path.resolve()))))


def file_path(source: Source) -> Path:
    return Path(os.fsdecode(unquote_to_bytes(source.url.removeprefix("file:"))))


def _file_version(status: os.stat_result) -> str:
    return f"{status.st_size}-{status.st_mtime_ns}"


def read_file(source: Source, offset: int, size: int) -> bytes:
    try:
        with file_path(source).open("rb") as file:
            if _file_version(os.fstat(file.fileno())) != source.version:
                raise StenopoolError("source_changed", "The file changed while it was being read.")
            file.seek(offset)
            return file.read(size)
    except OSError as error:
        raise _unreadable(error) from None


def _unreadable(error: OSError) -> StenopoolError:
    code = "source_not_found" if isinstance(error, FileNotFoundError) else "source_forbidden"
    return StenopoolError(code, f"{error.strerror}.")
