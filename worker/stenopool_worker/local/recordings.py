"""This module turns a path, an address, a file object, bytes or an array into a job's source."""

import io
import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from stenopool.errors import StenopoolError, printable
from stenopool.network.addresses import is_web_url, redacted
from stenopool.storage.sources import Source, file_source, pin_version
from stenopool.storage.spool import download_chunks, read_chunks, spool

Samples = NDArray[Any]
Recording = str | os.PathLike[str] | bytes | IO[bytes] | Samples | tuple[Samples, int]

_MAX_CHANNELS = 64
_RATES = range(1000, 768_001)
_FRAMES_AT_ONCE = 2**18
# Arrays are written as AU files, because an AU header may leave the length open and a WAV header may not.
_AU_HEADER = struct.Struct(">4sIIIII")
_UNKNOWN_LENGTH, _FLOAT32 = 0xFFFFFFFF, 6


def location_of(recording: Recording) -> str | None:
    """Return the path or the address as a transcript shows it, if the recording has one."""
    if not isinstance(recording, str | os.PathLike):
        return None
    location = os.fsdecode(recording)
    return printable(redacted(location) if is_web_url(location) else location)


def open_source(recording: Recording, sample_rate: int, folder: Path, max_bytes: int) -> tuple[str, Source]:
    """Return the recording's name and source. Anything but a file or an S3 object is copied to `folder`."""
    try:
        return _open_source(recording, sample_rate, folder, max_bytes)
    except (OSError, ValueError) as error:  # A closed file and a path with a NUL raise ValueError.
        raise _invalid(str(error).rstrip(".")) from error


def _open_source(recording: Recording, sample_rate: int, folder: Path, max_bytes: int) -> tuple[str, Source]:
    if isinstance(recording, str) and recording.startswith("s3://"):
        return Source(recording).name, pin_version(Source(recording))
    if isinstance(recording, str) and is_web_url(recording):
        name, chunks = Source(recording).name, download_chunks(recording, max_bytes)
    elif isinstance(recording, str | os.PathLike):
        if (path := Path(os.path.expanduser(recording))).is_dir():  # noqa: PTH111
            raise _invalid("it is a folder. Give its files to Transcriber.map")
        return path.name, file_source(path)
    elif isinstance(recording, np.ndarray):
        name, chunks = "array", _as_au(recording, sample_rate)
    elif isinstance(recording, tuple) and len(recording) == 2 and isinstance(recording[0], np.ndarray):
        name, chunks = "array", _as_au(*recording)
    elif isinstance(recording, bytes):
        name, chunks = "upload", iter([recording])
    elif isinstance(recording, io.TextIOBase):
        raise _invalid('the file is open as text. Open it with "rb"')
    elif hasattr(recording, "read"):
        name, chunks = Path(str(getattr(recording, "name", "upload"))).name, read_chunks(recording)
    else:
        kinds = "a path, an address, an open file, bytes, a NumPy array, or an array with its sample rate"
        raise _invalid(f"give {kinds}, not {type(recording).__name__}")
    folder.mkdir()
    return name, file_source(spool(chunks, folder, max_bytes))


def _as_au(array: Samples, sample_rate: int) -> Iterator[bytes]:
    """Yield the samples as an AU file. If the array has two axes, the shorter one is the channels."""
    frames = array.reshape(-1, 1) if array.ndim == 1 else array
    if frames.ndim != 2 or not 0 < min(frames.shape) <= _MAX_CHANNELS:
        raise _invalid(
            f"an array must hold samples in up to {_MAX_CHANNELS} channels, but its shape is {array.shape}"
        )
    if array.dtype.kind not in "fiu":
        raise _invalid(f"an array must hold floats or integers, not {array.dtype}")
    if sample_rate not in _RATES:
        message = f"sample_rate: it must be from {_RATES[0]:,} to {_RATES[-1]:,} samples a second."
        raise StenopoolError("invalid_option", message, "sample_rate")
    frames = frames if len(frames) >= frames.shape[1] else frames.T
    # Wide integers often hold 16-bit values, so they are scaled by their peak and not by their type.
    scale = 1 if array.dtype.kind == "f" else 2 ** (8 * array.itemsize - 1)
    middle = scale if array.dtype.kind == "u" else 0
    if array.dtype.kind == "i" and array.itemsize > 2:
        scale = max(int(array.max()), -int(array.min()), 2**15)
    channels = frames.shape[1]
    yield _AU_HEADER.pack(b".snd", _AU_HEADER.size, _UNKNOWN_LENGTH, _FLOAT32, int(sample_rate), channels)
    for first in range(0, len(frames), _FRAMES_AT_ONCE):
        part = frames[first : first + _FRAMES_AT_ONCE].astype(np.float32)
        yield ((part - middle) / scale).astype(">f4").tobytes()


def _invalid(cause: str) -> StenopoolError:
    return StenopoolError("invalid_source", f"source: {cause}.", "source")
