"""This module decodes any media file, chunk by chunk, to 16 kHz samples on the media's own clock."""

from collections.abc import Iterator
from typing import Any, Protocol

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition

from stenopool.errors import StenopoolError, TooLarge
from stenopool.pipeline.window import SAMPLE_RATE, samples
from stenopool.transcript import Notice
from stenopool_worker.audio.samples import Audio

MAX_CHANNELS_APART = 16
_CHUNK_SECONDS = 4
_JITTER_SECONDS = 0.1
# A longer jump in the timestamps is a new clock, not a silence.
_MAX_GAP_SECONDS = 3600
_MAX_WARNINGS = 100
_MAX_ERRORS_IN_A_ROW = 100
# Where MP3 files were joined, the tags between them reach the decoder. No audio is lost there.
_TAGS = (b"ID3", b"TAG")


class Seekable(Protocol):
    def read(self, size: int) -> bytes: ...
    def seek(self, offset: int, whence: int = 0) -> int: ...
    def tell(self) -> int: ...


class _Input:
    """This wraps the file for FFmpeg, which would take a failed read for damage or for the end.

    The failure is kept here, and raised by `check`.
    """

    def __init__(self, file: Seekable, suffix: str) -> None:
        self._file = file
        self.seek, self.tell = file.seek, file.tell
        # Formats without a header, as telephone systems write, are known only by their extension.
        self.name = f"recording{suffix}" if suffix[1:].isalnum() and suffix.isascii() else "recording"
        self._failure: Exception | None = None

    def read(self, size: int) -> bytes:
        try:
            return b"" if self._failure else self._file.read(size)
        except Exception as failure:
            self._failure = failure
            return b""

    def check(self) -> None:
        if self._failure:
            raise self._failure


class Decoder:
    def __init__(self, file: Seekable, size: int, suffix: str, *, separate: bool, max_hours: float) -> None:
        self.warnings: list[Notice] = []
        self._input, self._size = _Input(file, suffix), size
        self._separate, self._max_hours = separate, max_hours
        self._container = self._open()
        self._track = _audio_track(self._container)
        self._first_rate = self._track.sample_rate
        self._origin = (self._container.start_time or 0) / av.time_base
        self._clock = 0.0  # Seconds of audio so far, gaps included.
        self._reached = 0.0  # How far any track has come.
        self._damaged_at: float | None = None

    def close(self) -> None:
        self._container.close()

    def expected_seconds(self) -> float:
        """Return the length that the header gives or, if that is too short, what the bytes so far suggest."""
        declared = (self._container.duration or 0) / av.time_base
        return declared if declared > self._clock else self._clock * self._size / max(self._input.tell(), 1)

    def chunks(self) -> Iterator[Audio]:
        """Yield arrays shaped (channels, samples). The same file always gives the same arrays."""
        resampler = _Resampler()
        for frame in self._frames():
            gap = self._gap_before(frame)
            self._advance(gap + frame.samples / frame.sample_rate)
            if 0 < self._first_rate < frame.sample_rate:
                # A raw stream's timestamps are counted at its first rate, so now they run ahead.
                self._origin += frame.samples / self._first_rate - frame.samples / frame.sample_rate
            yield from map(self._channels, resampler.add(frame, gap))
        yield from map(self._channels, resampler.flush())
        self._check_end()

    def _open(self) -> InputContainer:
        if not self._size:
            raise _unreadable("it is empty")
        try:
            # With no protocol allowed, a playlist or a manifest can open no other file and no URL.
            return av.open(
                self._input, "r", container_options={"protocol_whitelist": "none"}, metadata_errors="replace"
            )
        except av.FFmpegError as error:
            self._input.check()
            raise _unreadable(self._why_unreadable(error)) from None

    def _why_unreadable(self, error: av.FFmpegError) -> str:
        self._input.seek(0)
        head = self._input.read(512)
        if head[4:8] == b"ftyp":
            return "its MP4 index is missing or damaged, as when a recording or a copy is cut short"
        if head.isascii() and b"\0" not in head:
            return "it is text, such as a web page or a playlist"
        return f"FFmpeg says: {error.strerror}"

    def _packets(self) -> Iterator["av.Packet[Any]"]:
        errors = 0
        while errors < _MAX_ERRORS_IN_A_ROW:
            try:
                for packet in self._container.demux():
                    self._input.check()
                    errors = 0
                    yield packet
                break
            except av.FFmpegError:
                errors += 1
                self._note_damage()
        self._input.check()

    def _frames(self) -> Iterator[av.AudioFrame]:
        # Packet by packet, because an error inside PyAV's own decode loop would end the file.
        for packet in self._packets():
            if packet.pts is not None and packet.time_base:
                self._reached = max(
                    self._reached, float((packet.pts + (packet.duration or 0)) * packet.time_base)
                )
            if packet.stream is self._track:
                try:
                    yield from (frame for frame in self._track.decode(packet) if frame.samples)
                except av.FFmpegError:
                    if not bytes(packet).startswith(_TAGS):
                        self._note_damage()

    def _note_damage(self) -> None:
        if self._damaged_at is None:
            self._damaged_at = self._clock

    def _gap_before(self, frame: av.AudioFrame) -> float:
        gap = 0.0 if frame.time is None else frame.time - self._origin - self._clock
        if gap > _MAX_GAP_SECONDS:
            self._warn(
                "clock_jump", f"The timestamps jump by {gap:.0f} s. Later times leave that out.", self._clock
            )
        if gap > _MAX_GAP_SECONDS or gap < -1:
            self._origin, gap = self._origin + gap, 0
        gap = gap if gap > _JITTER_SECONDS else 0
        self._report_damage(until=self._clock + gap)
        return gap

    def _report_damage(self, until: float) -> None:
        if self._damaged_at is not None:
            self._warn("damaged_audio", "Damaged audio was skipped.", self._damaged_at, until)
            self._damaged_at = None

    def _advance(self, seconds: float) -> None:
        self._clock += seconds
        if self._clock > self._max_hours * 3600:
            limit = f"{self._max_hours:g} hours (STENOPOOL_MAX_DURATION_HOURS)"
            raise TooLarge("recording_too_long", f"The recording is longer than the limit of {limit}.")

    def _channels(self, chunk: Audio) -> Audio:
        if self._separate and len(chunk) > MAX_CHANNELS_APART:
            raise TooLarge(
                "too_many_channels", f"At most {MAX_CHANNELS_APART} channels can be kept separate."
            )
        if self._separate or len(chunk) == 1:
            return chunk
        if len(chunk) == 2 and _opposed(chunk[0], chunk[1]):
            if not any(warning.code == "phase_inverted" for warning in self.warnings):
                message = "The channels cancel each other, so one was inverted before mixing."
                self._warn(
                    "phase_inverted", message, max(self._clock - chunk.shape[1] / SAMPLE_RATE, 0), self._clock
                )
            return (chunk[:1] - chunk[1:]) / 2
        return np.asarray(chunk.mean(axis=0, keepdims=True))

    def _check_end(self) -> None:
        if self._damaged_at is not None and not self._clock:
            raise _unreadable("none of its audio can be decoded")
        declared = (self._container.duration or 0) / av.time_base
        # Without a length in the header, FFmpeg guesses one from the bit rate.
        guessed = abs(declared * (self._track.bit_rate or 0) / 8 - self._size) < 0.02 * self._size
        if not guessed and max(self._reached - self._origin, self._clock) < declared - 1:
            message = f"The file declares {declared:.1f} s, but its audio ends at {self._clock:.1f} s."
            self._warn("cut_short", message, self._clock)
        else:
            self._report_damage(until=self._clock)

    def _warn(self, code: str, message: str, start: float, end: float | None = None) -> None:
        if len(self.warnings) < _MAX_WARNINGS:
            self.warnings.append(
                Notice(code, message, round(start, 3), round(start if end is None else end, 3))
            )


class _Resampler:
    """This converts frames to 16 kHz in the first frame's layout, through any change of rate or format."""

    def __init__(self) -> None:
        self._layout: av.AudioLayout | None = None
        self._kind: tuple[int, str, str] | None = None
        self._queue = av.AudioFifo()  # Resampling seconds at a time is much cheaper than frame by frame.
        self._convert = av.AudioResampler()

    def add(self, frame: av.AudioFrame, gap_seconds: float) -> Iterator[Audio]:
        kind = (frame.sample_rate, frame.format.name, frame.layout.name)
        if gap_seconds or kind != self._kind:
            yield from self.flush()
            self._kind, self._layout = kind, self._layout or frame.layout
            self._queue = av.AudioFifo()
            self._convert = av.AudioResampler("flt", self._layout, SAMPLE_RATE)
            for left in range(samples(gap_seconds), 0, -samples(_CHUNK_SECONDS)):
                yield np.zeros((self._layout.nb_channels, min(left, samples(_CHUNK_SECONDS))), np.float32)
        frame.pts = None
        self._queue.write(frame)
        if self._queue.samples >= _CHUNK_SECONDS * frame.sample_rate:
            yield from self._converted(self._queue.read())

    def flush(self) -> Iterator[Audio]:
        if self._queue.samples:
            yield from self._converted(self._queue.read())
        yield from self._converted(None)

    def _converted(self, frame: av.AudioFrame | None) -> Iterator[Audio]:
        for converted in self._convert.resample(frame):
            chunk = converted.to_ndarray().reshape(converted.samples, -1).T
            yield np.nan_to_num(chunk, posinf=0, neginf=0)


def _audio_track(container: InputContainer) -> av.AudioStream:
    """Return the track that a player would play."""
    tracks = container.streams.audio
    if not tracks:
        raise StenopoolError("no_audio_track", "The file has no audio track.")
    track = next((track for track in tracks if track.disposition & Disposition.default), tracks[0])
    if track.codec_context is None:
        raise _unreadable("FFmpeg has no decoder for its audio")
    return track


def _opposed(left: Audio, right: Audio) -> bool:
    return bool(np.square(left - right).sum() > 3 * np.square(left + right).sum() + 1e-3)


def _unreadable(cause: str) -> StenopoolError:
    return StenopoolError("unreadable_media", f"The file cannot be read as audio or video: {cause}.")
