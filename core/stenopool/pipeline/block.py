"""A block is the few minutes of a recording that one prepare step turns into windows."""

from dataclasses import dataclass, field

from stenopool.pipeline.window import Window
from stenopool.segments import Notice, Track


@dataclass(frozen=True)
class ChannelCursor:
    """A cursor says where a channel's next window may start, and where the window before it ended."""

    start: int = 0
    previous_end: int = 0


@dataclass(frozen=True)
class Checkpoint:
    """A checkpoint holds all that any worker needs to prepare the next block."""

    windows: int = 0
    decoded: int = 0  # The recording has been decoded up to this sample.
    cursors: list[ChannelCursor] = field(default_factory=list)  # One for each channel.
    tracks: list[Track] = field(default_factory=list)  # If none is recorded, the default track was read.
    has_sound: bool = False  # The audio so far is clearly not silent.
    matches_browsers: bool = False  # Browsers would play the original file with the same times, so far.


@dataclass(frozen=True)
class Block:
    windows: list[Window]
    warnings: list[Notice]
    checkpoint: Checkpoint
    last: bool
    expected: int  # The best guess at the number of samples between the job's start and its end.
