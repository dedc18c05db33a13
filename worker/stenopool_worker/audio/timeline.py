"""This module tracks the decoded time of one track, and collects warnings about gaps and damage."""

import av

from stenopool.errors import TooLarge
from stenopool.segments import Notice

_JITTER_SECONDS = 0.1
# A longer jump in the timestamps is a new clock, not a silence.
_MAX_GAP_SECONDS = 3600
_WRAP_SECONDS = 2**33 / 90_000  # A timestamp of MPEG-TS that lies just before zero is this much too large.
_MAX_WARNINGS = 100


class Timeline:
    def __init__(self, max_hours: float) -> None:
        self.warnings: list[Notice] = []
        self.seconds = 0.0  # The length of the audio so far, gaps included.
        self.origin = 0.0  # The timestamp at which the recording starts.
        self.damaged_at: float | None = None
        self.has_jumped = False  # True once the timestamps have had a gap or a restart.
        self._max_hours = max_hours

    def lead(self, timestamp: float) -> float:
        """Return by how many seconds a timestamp lies after the end of the audio so far."""
        return timestamp - self.origin - self.seconds

    def is_continuous(self, timestamp: float) -> bool:
        return abs(self.lead(timestamp)) <= _JITTER_SECONDS

    def add(self, frame: av.AudioFrame) -> float:
        """Move past a frame, and return the seconds of silence that belong before it."""
        gap = 0.0 if frame.time is None else self.lead(frame.time)
        self.has_jumped |= abs(gap) > _JITTER_SECONDS
        if gap > _MAX_GAP_SECONDS and abs(gap - _WRAP_SECONDS) > 1:
            self.warn("clock_jump", f"The timestamps jump by {gap:.0f} s. Later times leave that out.")
        if gap > _MAX_GAP_SECONDS or gap < -1:
            self.origin, gap = self.origin + gap, 0
        gap = gap if gap > _JITTER_SECONDS else 0
        self.report_damage(gap)
        self.seconds += gap + frame.samples / frame.sample_rate
        if self.seconds > self._max_hours * 3600:
            limit = f"{self._max_hours:g} hours (STENOPOOL_MAX_DURATION_HOURS)"
            raise TooLarge("recording_too_long", f"The recording is longer than the limit of {limit}.")
        return gap

    def note_damage(self, since: float | None = None) -> None:
        """Remember that audio is being lost. It is reported once it is known where the loss ends."""
        if self.damaged_at is None:
            self.damaged_at = self.seconds if since is None else since

    def report_damage(self, gap: float = 0) -> None:
        if self.damaged_at is not None:
            self.warn("damaged_audio", "Damaged audio was skipped.", self.damaged_at, self.seconds + gap)
            self.damaged_at = None

    def warn(self, code: str, message: str, start: float | None = None, end: float | None = None) -> None:
        """Add a warning about these times or, without any, about the present moment."""
        start = self.seconds if start is None else start
        if len(self.warnings) < _MAX_WARNINGS:
            self.warnings.append(Notice(code, message, round(start, 3), round(end or start, 3)))
