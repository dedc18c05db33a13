"""This module decodes one section of a file, and finds out what comes after it.

A section is a range of bytes that FFmpeg reads as one container. Most files are a single section. Joined
files, chained streams and a broadcast whose audio moves to another stream have several, and FFmpeg alone
would stop after the first.
"""

from collections.abc import Iterator, Set
from contextlib import suppress
from dataclasses import dataclass
from math import inf

import av

from stenopool_worker.audio import file_structure
from stenopool_worker.audio.browser_match import BrowserMatch
from stenopool_worker.audio.demuxer import FRAMING_BYTES, Demuxer, LocatedPacket
from stenopool_worker.audio.media_file import ByteRange, MediaFile, audio_streams, open_container, unreadable
from stenopool_worker.audio.parts import seek
from stenopool_worker.audio.timeline import Timeline
from stenopool_worker.audio.tracks import default_track

# These formats may be joined end to end, so that is no cause for a warning.
_CHAINABLE = ("aac", "ac3", "eac3", "mp3", "mpeg", "mpegts", "ogg")
# These formats have no list of streams, so a stream can begin anywhere.
BROADCAST_FORMATS = ("mpeg", "mpegts")
# These formats declare no length. FFmpeg uses the last timestamp, which may be another stream's.
_WITHOUT_LENGTH = (*BROADCAST_FORMATS, "ogg")
# These formats keep audio in one run of equal blocks, which can be decoded past the declared end.
_CONTIGUOUS = ("aiff", "au", "caf", "nistsphere", "w64", "wav")
_BLOCK_CODECS = ("pcm_", "adpcm_", "gsm")

# Where MP3 files were joined, the tags between them reach the decoder. No audio is lost there.
_TAGS = (b"ID3", b"TAG", b"APETAGEX")
_LONGEST_PAGE_SECONDS = 3  # Ogg's timestamps show a loss only at the end of the next page.
_USUAL_PACKET_BYTES = 4096


@dataclass(frozen=True)
class SectionStart:
    position: int = 0
    stream_id: int | None = None  # A broadcast's track has moved to this stream, and keeps its clock.


class Section:
    def __init__(
        self, file: MediaFile, start: SectionStart, number: int, timeline: Timeline, other_streams: Set[int]
    ) -> None:
        """Open a section to read the track with this number or, if it has none, its default track.

        The streams in `other_streams` are separate tracks, and never count as this track's continuation.
        """
        self._file, self._timeline, self._other_streams = file, timeline, other_streams
        self.source = ByteRange(file, start.position)
        self.container = open_container(self.source)
        self._format, tracks = self.container.format.name, self.container.streams.audio
        numbered = tracks[number if number < len(tracks) else default_track(self.container)]
        self.track = next((track for track in tracks if track.id == start.stream_id), numbered)
        if self.track.codec_context is None:
            raise unreadable("FFmpeg has no decoder for its audio")
        if self._format == "flac" and not self.track.codec_context.sample_rate:  # Only its name says so.
            raise unreadable("it has neither the header nor the frames of a FLAC file")
        if start.stream_id is None:
            timeline.origin = (self.container.start_time or 0) / av.time_base - timeline.seconds
        self.following: SectionStart | None = None  # The next section, set when `frames` ends.
        self.browser_match = BrowserMatch(self.container, self.track)
        self._demuxer = Demuxer(self.source, self.container)
        self._began = timeline.seconds
        self._first: LocatedPacket | None = None
        self._last_position = start.position  # The track's last good packet begins here.
        self._searched_to = start.position + 1
        self._head, self._previous_bytes = file.read(start.position, 24), b""
        self._skipped_at = -inf  # At this time, FFmpeg last passed over bytes.

    @property
    def declared_seconds(self) -> float:
        return (self.container.duration or 0) / av.time_base

    def seek(self, seconds: float) -> bool:
        """Seek to about this time and set the timeline. If that fails, return False: reopen the section."""
        self._first = next(self._demuxer.packets(self.track, lambda: False), None)
        timestamp = self._timeline.origin + seconds
        found = self._first and seek(self._file, self.container, self.track, timestamp, self._first.start)
        self.source.check()
        if found:
            self.browser_match.note_seek()
            self._timeline.seconds = found[0] - self._timeline.origin
            self._last_position = self._demuxer.end = found[1]
        return bool(found)

    def frames(self) -> Iterator[av.AudioFrame]:
        """Yield the track's frames, warn of whatever is left undecoded, and set `following`."""
        first_rate = self.track.codec_context.sample_rate
        for frame in self._decoded():
            if frame.samples:
                yield frame
            if 0 < first_rate < frame.sample_rate:
                # A raw stream's timestamps are counted at its first rate, so now they run ahead.
                self._timeline.origin += frame.samples / first_rate - frame.samples / frame.sample_rate
        self._check_length()
        if self.following and self._format not in _CHAINABLE:
            message = "Another file begins here. It was transcribed too, but a player may stop at this point."
            self._timeline.warn("joined_files", message)

    def _decoded(self) -> Iterator[av.AudioFrame]:
        # Packet by packet, because an error inside PyAV's own decode loop would end the file.
        for located in self._demuxer.packets(self.track, self._on_read_error):
            self._first = self._first or located
            self.browser_match.add_packet(located.packet.size)
            yield from self._decode(located)
            if self.following:
                break
        if not self.following:
            yield from self._decode_the_rest()
        self._check_for_unread_bytes()
        with suppress(av.FFmpegError):
            for frame in self.track.decode(None):
                frame.pts = None  # Flushed frames follow without a gap, and have no time base.
                yield frame

    def _on_read_error(self) -> bool:
        rest = self._demuxer.end + FRAMING_BYTES
        if rest < self._file.size and file_structure.is_padding(self._file.read, rest, self._file.size):
            return False
        if not self._find_joined_file(self.source.start + self.source.tell()):
            self._timeline.note_damage()
        return not self.following

    def _decode(self, located: LocatedPacket) -> list[av.AudioFrame]:
        if self._format in _CONTIGUOUS:
            # A header that declares too long a length would swallow the next joined file.
            data = bytes(located.packet)
            if (own := self._before_next_header(data, located.start)) is not data:
                return self._decode_bytes(own)
        try:
            frames = self.track.decode(located.packet)
        except av.FFmpegError:
            if not self._find_joined_file(located.stop) and not bytes(located.packet).startswith(_TAGS):
                self._timeline.note_damage()
            return []
        if self._ends_at_jump(located, frames):
            return []
        self._last_position = located.start
        if located.packet.size > _USUAL_PACKET_BYTES:
            self._check_for_surplus(located, frames)
        return frames

    def _ends_at_jump(self, located: LocatedPacket, frames: list[av.AudioFrame]) -> bool:
        """Find the cause of any jump in the timestamps, and say whether the section is over."""
        timeline = self._timeline
        if timeline.seconds == self._began:
            return False
        if located.skipped_bytes > FRAMING_BYTES:
            self._skipped_at = timeline.seconds
        if not frames or (timestamp := frames[0].time) is None or timeline.is_continuous(timestamp):
            return False
        if self._find_joined_file(located.stop) or self._find_moved_track(located.start):
            return True
        if timeline.lead(timestamp) > 0 and timeline.seconds - self._skipped_at < _LONGEST_PAGE_SECONDS:
            timeline.note_damage(self._skipped_at)  # FFmpeg passes over a broken page without an error.
        return False

    def _check_for_surplus(self, located: LocatedPacket, frames: list[av.AudioFrame]) -> None:
        """Notice a packet that is larger than its samples, because a parser added foreign bytes to it."""
        uncompressed = sum(frame.samples * frame.layout.nb_channels * frame.format.bytes for frame in frames)
        if not frames or located.packet.size <= uncompressed + _USUAL_PACKET_BYTES:
            return
        data = bytes(located.packet).rstrip(b"\0")
        if len(data) <= uncompressed or self._find_joined_file(located.stop):
            return
        if not file_structure.holds_trailer(data):
            self._warn_of_undecoded(len(data) - uncompressed)

    def _decode_the_rest(self) -> Iterator[av.AudioFrame]:
        """Deal with the bytes after the last packet, which are another file, metadata or undeclared audio."""
        file, end = self._file, self._demuxer.end
        if self._find_joined_file(end) or self._find_moved_track(file.size):
            return
        start = file_structure.skip_chunks(file.read, end, file.size)
        if file_structure.may_start_file(file.read(start, FRAMING_BYTES)) and self._follow_from(start):
            return
        has_blocks = self._format in _CONTIGUOUS and self.track.codec_context.name.startswith(_BLOCK_CODECS)
        if has_blocks and self._first and not self._holds_no_audio(start, file.size):
            yield from self._decode_undeclared(start, self._first)
            self._demuxer.end = file.size
        else:
            self._find_joined_file(file.size)

    def _check_for_unread_bytes(self) -> None:
        """Warn if enough bytes for a word lie between the last packet and what follows."""
        file, stop = self._file, self.following.position if self.following else self._file.size
        end = self._demuxer.end_before(stop)
        start = file_structure.skip_chunks(file.read, end, file.size)
        bytes_per_second = (end - self.source.start) / max(self._timeline.seconds - self._began, 1)
        if stop - start > bytes_per_second / 2 and not self._holds_no_audio(start, stop):
            self._warn_of_undecoded(stop - start)

    def _holds_no_audio(self, start: int, stop: int) -> bool:
        read, rest = self._file.read, start + FRAMING_BYTES
        is_trailer = file_structure.holds_trailer(read(start, FRAMING_BYTES))
        return is_trailer or file_structure.is_padding(read, rest, stop)

    def _warn_of_undecoded(self, size: int) -> None:
        message = f"About {size:,} bytes after this point could not be decoded. They may hold more audio."
        self._timeline.warn("undecoded_data", message)

    def _decode_undeclared(self, start: int, first: LocatedPacket) -> Iterator[av.AudioFrame]:
        message = "The header says that the audio ends here, but there is more. The rest was transcribed too."
        self._timeline.warn("stale_header", message)
        step = first.packet.size
        if (codec := self.track.codec_context).name.startswith("pcm_"):
            # The declared size may end in the middle of a sample.
            block = max((codec.bit_rate or 0) // 8 // codec.sample_rate, 1)
            start, step = start - (start - first.start) % block, block * codec.sample_rate
        for position in range(start, self._file.size, step):
            yield from self._decode_bytes(self._before_next_header(self._file.read(position, step), position))
            if self.following:
                return

    def _decode_bytes(self, data: bytes) -> list[av.AudioFrame]:
        try:
            return self.track.decode(av.Packet(data)) if data else []
        except av.FFmpegError:
            if len(data) > FRAMING_BYTES:  # Fewer bytes are just an incomplete last block.
                self._timeline.note_damage()
            return []

    def _before_next_header(self, data: bytes, position: int) -> bytes:
        """Return the bytes up to a file's header, which then begins the next section, or else all of them."""
        previous, self._previous_bytes = self._previous_bytes, data[-11:]  # A header may span two packets.
        found = file_structure.find_header_like(self._head, previous + data)
        if found is None or not self._follow_from(position + found - len(previous)):
            return data
        return data[: max(found - len(previous), 0)]

    def _find_joined_file(self, stop: int) -> bool:
        """Look for the header of another file between the track's last good packet and this byte."""
        start, self._searched_to = max(self._last_position, self._searched_to), max(self._searched_to, stop)
        return any(map(self._follow_from, file_structure.find_headers(self._file.read, start, stop)))

    def _follow_from(self, position: int) -> bool:
        if self._format == "mpegts" and file_structure.is_broadcast_table(self._file.read(position, 8)):
            return False
        if position > self.source.start and audio_streams(ByteRange(self._file, position)):
            self.following = SectionStart(position)
        return self.following is not None

    def _find_moved_track(self, stop: int) -> bool:
        """Look for a stream that carries on where a broadcast's track breaks off, up to this byte."""
        start = self._last_position + 1
        if self._format not in BROADCAST_FORMATS or not self._first or stop <= start:
            return False
        beside = {id_ for id_, position in self._demuxer.first_positions.items() if position < start}
        found = audio_streams(ByteRange(self._file, start, stop))
        if moved := [id_ for id_ in found if id_ not in beside and id_ not in self._other_streams]:
            self.following = SectionStart(start, moved[0])
        return bool(moved)

    def _check_length(self) -> None:
        timeline, declared = self._timeline, self.declared_seconds
        # Without a length in the header, FFmpeg guesses one from the bit rate.
        bit_rate = self.track.codec_context.bit_rate or 0
        guessed = abs(declared * bit_rate / 8 - self.source.size) < 0.02 * self.source.size
        if guessed or self._format in _WITHOUT_LENGTH:
            declared = 0
        # FFmpeg hides a declared size that is larger than the file, so the size is read from the header.
        declared_end = self.source.start + file_structure.declared_size(self._head)
        end = self.following.position if self.following else self._file.size
        if self._first and declared_end > end > self._first.start:
            share = (end - self._first.start) / (declared_end - self._first.start)
            declared = (timeline.seconds - self._began) / share
        expected = self._began + declared
        if max(self._demuxer.latest_timestamp - timeline.origin, timeline.seconds) < expected - 1:
            message = f"The file declares {expected:.1f} s, but its audio ends at {timeline.seconds:.1f} s."
            timeline.damaged_at = None  # A packet that is cut in two is no further damage.
            timeline.warn("cut_short", message)
