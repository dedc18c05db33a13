"""A layout holds the rules for subtitles. Its times are ticks, which are frames or else milliseconds."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil

_TWO_FRAMES_SECONDS = 0.084  # At 23.976 frames a second, the slowest usual rate.
_NTSC_TOLERANCE = 0.011


@dataclass(frozen=True)
class Layout:
    width: int
    cjk_width: int
    lines: int
    highlights: bool = False
    max_cps: float = 20
    min_gap: float | None = None  # These three are in seconds.
    min_duration: float = 0.834
    max_duration: float = 7
    frame_rate: float | None = None

    @cached_property
    def ticks_a_second(self) -> float:
        """Return the exact rate. 23.976 and 29.97 stand for a whole rate that is slowed by a thousandth."""
        if not self.frame_rate:
            return 1000
        slowed = round(self.frame_rate) / 1.001
        return slowed if abs(self.frame_rate - slowed) < _NTSC_TOLERANCE else self.frame_rate

    @cached_property
    def gap_seconds(self) -> float:
        usual = 2 / self.ticks_a_second if self.frame_rate else _TWO_FRAMES_SECONDS
        return usual if self.min_gap is None else self.min_gap

    def ticks(self, seconds: float) -> int:
        """Return the fewest ticks that last so long."""
        return ceil(seconds * self.ticks_a_second - 1e-6)

    def nearest_tick(self, milliseconds: float) -> int:
        return round(milliseconds * self.ticks_a_second / 1000)

    def milliseconds(self, ticks: int) -> int:
        return round(1000 * ticks / self.ticks_a_second)
