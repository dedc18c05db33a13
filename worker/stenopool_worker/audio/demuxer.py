"""This module reads a container's packets, and keeps count of the bytes and the time that they cover."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import av
from av.container import InputContainer

from stenopool_worker.audio.media_file import ByteRange

FRAMING_BYTES = 512  # A container puts fewer bytes than this between two packets.
_MAX_ERRORS_IN_A_ROW = 100


@dataclass(frozen=True, slots=True)
class LocatedPacket:
    """A packet with its byte range in the whole file, exact only to its Ogg page or Matroska block."""

    packet: "av.Packet[av.AudioStream]"
    start: int
    stop: int
    skipped_bytes: int  # The number of bytes before this packet that belong to no stream.


class Demuxer:
    def __init__(self, source: ByteRange, container: InputContainer) -> None:
        self._source, self._container = source, container
        self.end = source.start  # The packets of all streams so far end at this byte.
        self.latest_timestamp = 0.0
        self._last_gap = range(0)  # These bytes between two packets belong to neither.
        self.first_positions: dict[int, int] = {}  # The first byte of each stream, by its id.

    def end_before(self, position: int) -> int:
        """Return where the packets before this byte end, even if reading has gone past it."""
        return self._last_gap.start if position in self._last_gap else min(self.end, position)

    def packets(self, track: av.AudioStream, on_error: Callable[[], bool]) -> Iterator[LocatedPacket]:
        """Yield the track's packets. After an error, reading goes on if `on_error` returns True."""
        start = stop = self._source.start
        for packet in self._all_packets(on_error):
            if packet.pts is not None and (unit := packet.time_base):
                ends = (packet.pts + (packet.duration or 0)) * unit.numerator / unit.denominator
                self.latest_timestamp = max(self.latest_timestamp, ends)
            position = None if packet.pos is None else self._source.start + packet.pos
            if position is not None:
                self.first_positions.setdefault(packet.stream.id, position)
                if position - self.end > FRAMING_BYTES:
                    self._last_gap = range(self.end, position + 1)
            if packet.stream is track:
                # The packets of an Ogg page or a Matroska block share a position, or only the first has one.
                if position is not None and position != start:
                    start = stop = position
                stop += packet.size
                skipped, self.end = start - self.end, max(self.end, stop)
                yield LocatedPacket(packet, start, stop, skipped)  # type: ignore[arg-type]
            elif position is not None:
                self.end = max(self.end, position + packet.size)

    def _all_packets(self, on_error: Callable[[], bool]) -> Iterator["av.Packet[av.stream.Stream]"]:
        errors = 0
        while errors < _MAX_ERRORS_IN_A_ROW:
            try:
                for packet in self._container.demux():
                    self._source.check()
                    errors = 0
                    if packet.size:
                        yield packet
                break
            except IndexError:  # PyAV can raise this at the end of a file in which a stream began late.
                break
            except av.FFmpegError:
                self._source.check()
                errors += 1
                if not on_error():
                    break
        self._source.check()
