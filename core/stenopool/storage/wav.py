"""This module presents stored samples as a WAV file, of which any range can be read."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from stenopool.pipeline.redactions import RedactedAudio
from stenopool.pipeline.window import BYTES_PER_SAMPLE, SAMPLE_RATE
from stenopool.storage import Storage
from stenopool.storage.keys import playback_key, redacted_key
from stenopool.storage.sources import RangeReader

_PCM, _MU_LAW = 1, 7  # WAV's format codes.
_CHUNK_BYTES = 4 * 2**20


@dataclass(frozen=True)
class StoredWav:
    header: bytes
    samples: RangeReader
    sample_bytes: int

    @property
    def size(self) -> int:
        return len(self.header) + self.sample_bytes

    def read(self, offset: int, size: int) -> bytes:
        start = self.header[offset : offset + size]
        more = size - len(start)
        return start + (self.samples(max(offset - len(self.header), 0), more) if more else b"")

    def chunks(self) -> Iterator[bytes]:
        return (self.read(at, min(_CHUNK_BYTES, self.size - at)) for at in range(0, self.size, _CHUNK_BYTES))


def playback_wav(storage: Storage, job_id: str, size: int) -> StoredWav:
    return StoredWav(_header(_MU_LAW, 1, 1, size), partial(storage.read, playback_key(job_id)), size)


def redacted_wav(storage: Storage, job_id: str, audio: RedactedAudio) -> StoredWav:
    samples = partial(storage.read, redacted_key(job_id, audio.version))
    return StoredWav(_header(_PCM, audio.channels, BYTES_PER_SAMPLE, audio.size), samples, audio.size)


def _header(encoding: int, channels: int, width: int, size: int) -> bytes:
    size, frame = min(size, 2**32 - 64), channels * width
    shape = (encoding, channels, SAMPLE_RATE, SAMPLE_RATE * frame, frame, 8 * width, 0)
    return struct.pack("<4sI4s4sIHHIIHHH4sI", b"RIFF", size + 38, b"WAVE", b"fmt ", 18, *shape, b"data", size)


# This makes bare samples of any length a WAV file. Readers take the largest size for an unknown one.
ENDLESS_HEADER = _header(_PCM, 1, BYTES_PER_SAMPLE, 0)[:-4] + b"\xff" * 4
