"""This module opens a source for decoding from a description, which can be sent to another process."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from stenopool.segments import Track
from stenopool.storage.sources import RangeReader, SourceReader
from stenopool_worker.audio.blocks import BlockReader
from stenopool_worker.audio.media_file import ByteRange, MediaFile, open_container
from stenopool_worker.audio.parts import Part
from stenopool_worker.audio.recording import RecordingDecoder
from stenopool_worker.audio.tracks import choose_tracks


@dataclass(frozen=True)
class SourceToDecode:
    size: int
    suffix: str
    tracks: Sequence[Track]  # With none, they are chosen by `track` and `language`.
    track: int | str | None
    language: str | None
    part: Part
    mix: bool
    max_hours: float

    def decoder(self, fetch: RangeReader) -> RecordingDecoder:
        file = MediaFile(SourceReader(fetch, self.size), self.size, self.suffix)
        if not (tracks := self.tracks):
            with open_container(ByteRange(file)) as container:
                tracks = choose_tracks(container, self.track, self.language)
        return RecordingDecoder(file, tracks, self.part, mix=self.mix, max_hours=self.max_hours)

    def block_reader(
        self, fetch: RangeReader, detector: Path, *, separate: bool, short_windows: bool
    ) -> BlockReader:
        return BlockReader(self.decoder(fetch), detector, separate=separate, short_windows=short_windows)
