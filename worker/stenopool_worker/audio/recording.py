"""This module decodes the chosen tracks of a recording, and looks for speech in those that are left out."""

from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import closing
from copy import copy
from dataclasses import replace

import numpy as np

from stenopool.errors import StenopoolError, TooLarge
from stenopool.pipeline.window import SAMPLE_RATE, samples
from stenopool.segments import Notice, Track
from stenopool_worker.audio.decode import TrackDecoder
from stenopool_worker.audio.media_file import ByteRange, MediaFile, open_container
from stenopool_worker.audio.parts import WHOLE, Part
from stenopool_worker.audio.samples import Audio
from stenopool_worker.audio.speech import find_speech
from stenopool_worker.audio.tracks import describe

MAX_CHANNELS_APART = 16
_CHUNK = samples(4)
_SEARCHED_AT_ONCE = samples(20)
_SHORTEST_SPEECH = samples(0.25)  # A shorter stretch may be a note or a knock.


class RecordingDecoder:
    def __init__(
        self, file: MediaFile, tracks: Sequence[Track], part: Part = WHOLE, *, mix: bool, max_hours: float
    ) -> None:
        """Open the tracks that are marked as transcribed. With `mix`, each gives one channel.

        Each track reads the file by itself, so memory stays small however the tracks are interleaved.
        """
        self.tracks, self.part = list(tracks), part
        self._file, self._max_hours = file, max_hours
        chosen = [track for track in tracks if track.transcribed]
        _check_channels(len(chosen))
        self._stream_ids = _stream_ids(file) if len(tracks) > 1 else []
        read_apart = set(self._stream_ids) if len(chosen) > 1 else set()
        self._decoders = {track: self._open(track, mix, read_apart) for track in chosen}

    def close(self) -> None:
        for decoder in self._decoders.values():
            decoder.close()

    @property
    def warnings(self) -> list[Notice]:
        named = len(self._decoders) > 1
        return [
            replace(warning, message=f"In {describe(track)}: {warning.message}") if named else warning
            for track, decoder in self._decoders.items()
            for warning in filter(self.part.is_concerned_by, decoder.timeline.warnings)
        ]

    def expected_seconds(self) -> float:
        return max(decoder.expected_seconds() for decoder in self._decoders.values())

    def matches_browsers(self) -> bool:
        return all(decoder.matches_browsers() for decoder in self._decoders.values())

    def chunks(self) -> Iterator[Audio]:
        """Yield arrays shaped (channels, samples), which hold the tracks' channels in order."""
        streams = [decoder.chunks() for decoder in self._decoders.values()]
        for chunk in streams[0] if len(streams) == 1 else _side_by_side(streams):
            _check_channels(len(chunk))
            yield chunk

    def left_out_speech(self, report_progress: Callable[[], None]) -> list[Notice]:
        """Return a warning for each track with speech that was not decoded. Call it after the last chunk."""
        if len(self._decoders) == len(self.tracks):
            return []
        decoded = {stream for decoder in self._decoders.values() for stream in decoder.stream_ids}
        ids = self._stream_ids
        # A broadcast's track may have continued in another stream. Only broadcasts have unique stream ids.
        continued = decoded if len(set(ids)) == len(ids) else set()
        left_out = [t for t in self.tracks if not t.transcribed and ids[t.number] not in continued]
        return [warning for track in left_out if (warning := self._speech_in(track, report_progress))]

    def _speech_in(self, track: Track, report_progress: Callable[[], None]) -> Notice | None:
        name = describe(track).replace("track", "Track", 1)
        try:
            with closing(self._open(track, True, set(self._stream_ids))) as decoder:
                for number, audio in enumerate(_equal_chunks(decoder.chunks(), _SEARCHED_AT_ONCE)):
                    report_progress()
                    if spans := [s for s in find_speech(audio[0]) if s[1] - s[0] >= _SHORTEST_SPEECH]:
                        first = self.part.first + number * _SEARCHED_AT_ONCE
                        start, end = (round((first + sample) / SAMPLE_RATE, 3) for sample in spans[0])
                        message = (
                            f"{name} has speech that was not transcribed. "
                            f"Use track={track.number} for that track, or track=all for every one."
                        )
                        return Notice("track_left_out", message, start, end)
        except StenopoolError as error:
            if error.code not in ("unreadable_media", "recording_too_long"):
                raise
            return Notice("track_left_out", f"{name} was not transcribed. {error.message}", 0, 0)
        return None

    def _open(self, track: Track, mix: bool, other_streams: Set[int]) -> TrackDecoder:
        # A copy of the reader keeps its own cached range, so tracks do not evict each other's.
        file = replace(self._file, reader=copy(self._file.reader))
        return TrackDecoder(
            file, track.number, self.part, mix=mix, max_hours=self._max_hours, other_streams=other_streams
        )


def _stream_ids(file: MediaFile) -> list[int]:
    with open_container(ByteRange(file)) as container:
        return [stream.id for stream in container.streams.audio]


def _check_channels(count: int) -> None:
    if count > MAX_CHANNELS_APART:
        raise TooLarge("too_many_channels", f"At most {MAX_CHANNELS_APART} channels can be kept separate.")


def _equal_chunks(chunks: Iterator[Audio], length: int) -> Iterator[Audio]:
    """Yield the same audio in chunks of this length, and then what is left."""
    held: Audio | None = None
    for chunk in chunks:
        held = chunk if held is None else np.concatenate([held, chunk], axis=1)
        while held.shape[1] >= length:
            yield held[:, :length]
            held = held[:, length:]
    if held is not None and held.size:
        yield held


def _side_by_side(tracks: Sequence[Iterator[Audio]]) -> Iterator[Audio]:
    """Yield the tracks' channels together. A track that has ended goes on as silence."""
    streams = [_equal_chunks(track, _CHUNK) for track in tracks]
    chunks = [np.zeros((1, 0), np.float32)] * len(streams)
    while True:
        chunks = [next(stream, last[:, :0]) for stream, last in zip(streams, chunks, strict=True)]
        if not (length := max(chunk.shape[1] for chunk in chunks)):
            return
        yield np.concatenate([np.pad(chunk, ((0, 0), (0, length - chunk.shape[1]))) for chunk in chunks])
