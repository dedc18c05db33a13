"""This module opens a media file, or any range of its bytes, with FFmpeg."""

import io
from dataclasses import dataclass
from typing import Any, Protocol, cast

import av
from av.container import InputContainer

from stenopool.errors import StenopoolError
from stenopool_worker.audio.file_structure import has_header

# Telephone systems write these formats without a header, so only the extension gives the codec and the rate.
_HEADERLESS = {
    **dict.fromkeys((".ul", ".ulaw", ".mulaw", ".pcmu"), ("mulaw", 8000)),
    **dict.fromkeys((".al", ".alaw", ".pcma"), ("alaw", 8000)),
    **dict.fromkeys((".sln", ".slin"), ("s16le", 8000)),
    ".sln16": ("s16le", 16_000),
    ".gsm": ("gsm", 8000),
    ".g722": ("g722", 16_000),
}
# PyAV 18, the last for Python 3.11, must be told to accept tags that are not UTF-8. PyAV 19 always does.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}


class Seekable(Protocol):
    def read(self, size: int) -> bytes: ...
    def seek(self, offset: int, whence: int = 0) -> int: ...


@dataclass(frozen=True)
class MediaFile:
    reader: Seekable
    size: int
    suffix: str

    def read(self, position: int, size: int) -> bytes:
        """Return `size` bytes from this position, or fewer if the file ends first."""
        self.reader.seek(position)
        data = b""
        while len(data) < size and (more := self.reader.read(size - len(data))):
            data += more
        return data


class ByteRange:
    """A byte range of a file, which FFmpeg reads as a file of its own.

    FFmpeg would take a failed read for damage or for the end, so the failure is kept and raised by `check`.
    """

    def __init__(self, file: MediaFile, start: int = 0, stop: int | None = None) -> None:
        self.file, self.start, self.size = file, start, (stop or file.size) - start
        # The extension helps FFmpeg to detect the format, but does not apply to a file that was joined on.
        usable = not start and file.suffix[1:].isalnum() and file.suffix.isascii()
        self.suffix = file.suffix.lower() if usable else ""
        self.name = f"recording{self.suffix}"
        self._position = 0
        self._failure: Exception | None = None

    def read(self, size: int) -> bytes:
        if self._failure:
            return b""
        try:
            data = self.file.read(self.start + self._position, min(size, self.size - self._position))
        except Exception as failure:
            self._failure = failure
            return b""
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origin = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self.size}[whence]
        self._position = max(0, origin + offset)
        return self._position

    def tell(self) -> int:
        return self._position

    def check(self) -> None:
        if self._failure:
            raise self._failure


def open_container(source: ByteRange) -> InputContainer:
    if not source.size:
        raise unreadable("it is empty")
    head = source.file.read(source.start, 512)
    # With no protocol allowed, a playlist or a manifest can open no other file and no URL.
    name, options = None, {"protocol_whitelist": "none"}
    if source.suffix in _HEADERLESS and not has_header(head):
        name, rate = _HEADERLESS[source.suffix]
        options["sample_rate"] = str(rate)
    try:
        return cast(InputContainer, av.open(source, "r", name, container_options=options, **_ANY_TAGS))
    except av.FFmpegError as error:
        source.check()
        raise unreadable(_why_unreadable(head, error)) from None


def audio_streams(source: ByteRange) -> list[int]:
    """Return the ids of the streams that have audio at the start of these bytes, if those can be opened."""
    try:
        with open_container(source) as container:
            source.check()
            return [s.id for s in container.streams.audio if s.codec_context and s.codec_context.sample_rate]
    except StenopoolError as error:
        if error.code != "unreadable_media":
            raise
        return []


def unreadable(cause: str) -> StenopoolError:
    return StenopoolError("unreadable_media", f"The file cannot be read as audio or video: {cause}.")


def _why_unreadable(head: bytes, error: av.FFmpegError) -> str:
    if head[4:8] == b"ftyp":
        return "its MP4 index is missing or damaged, as when a recording or a copy is cut short"
    if head.isascii() and b"\0" not in head:
        return "it is text, such as a web page or a playlist"
    return f"FFmpeg says: {error.strerror}"
