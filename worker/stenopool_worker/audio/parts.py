"""This module describes the part between a job's `start` and `end`, and seeks to it where that is exact."""

import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import av
from av.container import Flags, InputContainer

from stenopool.pipeline.window import SAMPLE_RATE
from stenopool.segments import Notice
from stenopool_worker.audio.media_file import MediaFile
from stenopool_worker.audio.samples import Audio

# In these formats, a packet's timestamp is its time in the recording. A broadcast's clock may jump.
_SEEKABLE = {"aac", "aiff", "au", "caf", "flac", "matroska", "mov", "mp3", "nistsphere", "ogg", "w64", "wav"}
_LONGEST_OGG_PAGE = 65_307
_LONGEST_MP3_FRAME = 1441
_XING_HEADER = re.compile(rb"(?P<name>Xing|Info)\0\0\0[\x03\x07\x0b\x0f].{4}(?P<size>.{4})", re.DOTALL)


@dataclass(frozen=True)
class Part:
    """A part is the samples from `first` up to `stop`. Without either, it is the whole recording."""

    first: int = 0
    stop: int = sys.maxsize

    def cut_from(self, chunks: Iterable[Audio], position: int) -> Iterator[Audio]:
        """Yield this part's audio from chunks that begin at the sample `position`, and read no further.

        A chunk before the part is yielded empty, so that the caller sees the decoding move on.
        """
        for chunk in chunks:
            yield chunk[:, max(self.first - position, 0) : max(self.stop - position, 0)]
            position += chunk.shape[1]
            if position >= self.stop:
                return

    def is_concerned_by(self, notice: Notice) -> bool:
        """Say whether to report a warning. Damage that lies outside this part is not reported."""
        is_outside = notice.end * SAMPLE_RATE < self.first or notice.start * SAMPLE_RATE > self.stop
        return not (is_outside and notice.code in ("damaged_audio", "cut_short"))


WHOLE = Part()


def seek(
    file: MediaFile, container: InputContainer, track: av.AudioStream, timestamp: float, first_byte: int
) -> tuple[float, int] | None:
    """Move to a frame at or before the timestamp, and return its own timestamp and its first byte.

    None means that the place cannot be found exactly, and that the container is of no further use.
    `first_byte` is where the track's first packet begins.
    """
    name = container.format.name.partition(",")[0]
    if name not in _SEEKABLE or not track.time_base or (name == "ogg" and _is_chained(file)):
        return None
    first_frame = file.read(max(first_byte - _LONGEST_MP3_FRAME, 0), _LONGEST_MP3_FRAME)
    if name == "mp3" and (header := _XING_HEADER.search(first_frame)):
        # In joined files, FFmpeg would divide the first one's size by the length of all, and land far off.
        if file.size - first_byte > 1.01 * int.from_bytes(header["size"]):
            return None
        if header["name"] == b"Info":  # The bit rate is constant, so FFmpeg need not count the frames.
            container.flags |= Flags.fast_seek.value  # type: ignore[operator]
    target, position = int(timestamp / track.time_base), first_byte
    try:
        container.seek(target, stream=track)
        for packet in container.demux(track):
            position = packet.pos or position
            if frames := packet.decode():
                container.seek(target, stream=track)  # Rewind over the frame that was just decoded.
                time = frames[0].time
                return (time, position) if time is not None and time <= timestamp + 0.5 else None
    except av.FFmpegError:
        pass
    return None


def _is_chained(file: MediaFile) -> bool:
    """Say whether an Ogg file ends in another stream than it begins with, so that its timestamps restart."""
    tail = file.read(max(file.size - _LONGEST_OGG_PAGE, 0), _LONGEST_OGG_PAGE)
    last_page = tail.rfind(b"OggS\0")
    return tail[last_page + 14 : last_page + 18] != file.read(14, 4)
