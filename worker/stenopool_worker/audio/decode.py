"""This module decodes one track of any media file, chunk by chunk, to 16 kHz samples on the media's clock."""

from collections.abc import Iterator, Set

import numpy as np

from stenopool.pipeline.window import SAMPLE_RATE, samples
from stenopool_worker.audio.conditioning import Conditioner
from stenopool_worker.audio.media_file import ByteRange, MediaFile, audio_streams, unreadable
from stenopool_worker.audio.parts import Part
from stenopool_worker.audio.resampler import Resampler
from stenopool_worker.audio.samples import Audio
from stenopool_worker.audio.sections import BROADCAST_FORMATS, Section, SectionStart
from stenopool_worker.audio.timeline import Timeline

# The phase check needs this much audio, since bass in ordinary stereo is briefly in opposite phase.
_SHORTEST_PHASE_CHECK = samples(0.25)
_BROADCAST_PROBES = 10
_PRE_ROLL_SECONDS = 1  # After a seek, a codec needs some frames before its output is right.


class TrackDecoder:
    def __init__(
        self,
        file: MediaFile,
        number: int,
        part: Part,
        *,
        mix: bool,
        max_hours: float,
        other_streams: Set[int],
    ) -> None:
        """Open a track. `other_streams` has the ids of the streams that other decoders read."""
        self.timeline = Timeline(max_hours)
        self._file, self._number, self._mix, self._other_streams = file, number, mix, other_streams
        self._section = Section(file, SectionStart(), number, self.timeline, other_streams)
        self.stream_ids = {self._section.track.id}  # A broadcast's track may move through several streams.
        self._declared_seconds = self._section.declared_seconds
        self._part, self._is_inverted = part, False
        earlier = part.first / SAMPLE_RATE - _PRE_ROLL_SECONDS
        # A time past the declared length may lie in a joined file, which only a full decode finds.
        if 0 < earlier < self._section.declared_seconds and not self._section.seek(earlier):
            self.close()
            self._section = Section(file, SectionStart(), number, self.timeline, other_streams)

    def close(self) -> None:
        self._section.container.close()

    def expected_seconds(self) -> float:
        """Return the length that the header gives or, if that is too short, what the bytes so far suggest."""
        section, so_far = self._section, self.timeline.seconds
        if section.declared_seconds > so_far:
            return section.declared_seconds
        return so_far * self._file.size / max(section.source.start + section.source.tell(), 1)

    def matches_browsers(self) -> bool:
        """Say whether a browser plays the original file, so far, just as it has been decoded."""
        section = self._section
        return not section.source.start and section.browser_match.holds(self.timeline, self._declared_seconds)

    def chunks(self) -> Iterator[Audio]:
        """Yield arrays shaped (channels, samples). The same file always gives the same arrays."""
        conditioner, position = Conditioner(self.timeline), samples(self.timeline.seconds)
        chunks = map(conditioner.correct, self._resampled())
        mixed = (self._mixed(chunk) if self._mix and len(chunk) > 1 else chunk for chunk in chunks)
        yield from self._part.cut_from(mixed, position)

    def _resampled(self) -> Iterator[Audio]:
        resampler, first = Resampler(), self._section.container
        is_broadcast, listed = first.format.name in BROADCAST_FORMATS, [s.id for s in first.streams.audio]
        while True:
            for frame in self._section.frames():
                yield from resampler.add(frame, self.timeline.add(frame))
            if not (following := self._section.following):
                break
            self._open(following, len(listed))
        yield from resampler.flush()
        if self.timeline.damaged_at is not None and not self.timeline.seconds:
            raise unreadable("none of its audio can be decoded")
        self.timeline.report_damage()
        if is_broadcast:
            self._check_for_later_streams({*listed, *self.stream_ids})

    def _open(self, start: SectionStart, listed_tracks: int) -> None:
        self.close()
        self._section = Section(self._file, start, self._number, self.timeline, self._other_streams)
        self.stream_ids.add(self._section.track.id)
        if start.stream_id is None and len(self._section.container.streams.audio) > listed_tracks:
            self._warn_of_later_stream(self.timeline.seconds)

    def _check_for_later_streams(self, known: Set[int]) -> None:
        """Open a broadcast at several points, because PyAV hides a stream that begins after it was opened."""
        for probe in range(1, _BROADCAST_PROBES):
            position = self._file.size * probe // _BROADCAST_PROBES
            if set(audio_streams(ByteRange(self._file, position))) - known:
                self._warn_of_later_stream(self.timeline.seconds * (probe - 1) / _BROADCAST_PROBES)
                return

    def _warn_of_later_stream(self, seconds: float) -> None:
        message = (
            "A further audio stream begins after this point, and was not transcribed. "
            "Cut the file where it begins, and submit that part with track=all."
        )
        self.timeline.warn("undecoded_data", message, seconds)

    def _mixed(self, chunk: Audio) -> Audio:
        chunk = np.ascontiguousarray(chunk)  # A mean over interleaved channels is slow.
        if len(chunk) == 2 and chunk.shape[1] >= _SHORTEST_PHASE_CHECK:
            self._is_inverted = _opposed(chunk[0], chunk[1])
        if not self._is_inverted:
            return np.asarray(chunk.mean(axis=0, keepdims=True))
        timeline = self.timeline
        if not any(warning.code == "phase_inverted" for warning in timeline.warnings):
            message = "The channels cancel each other, so one was inverted before mixing."
            start = max(timeline.seconds - chunk.shape[1] / SAMPLE_RATE, 0)
            timeline.warn("phase_inverted", message, start, timeline.seconds)
        return (chunk[:1] - chunk[1:]) / 2


def _opposed(left: Audio, right: Audio) -> bool:
    """Say whether mixing would cancel most of the sound. The limit is relative, so it holds at any level."""
    return bool(np.square(left - right).sum() > 3 * np.square(left + right).sum())
