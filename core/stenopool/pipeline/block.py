"""A block is the few minutes of a recording that one prepare step turns into windows."""

from dataclasses import dataclass, field

from stenopool.pipeline.window import Window
from stenopool.segments import Notice, Track


@dataclass(frozen=True)
class ChannelCursor:
    """A cursor says where a channel's next window may start.

    It overlaps the last one up to `previous_end`.
    """

    start: int = 0
    previous_end: int = 0


@dataclass(frozen=True)
class Checkpoint:
    """A checkpoint holds all that any worker needs to prepare the next block."""

    windows: int = 0
    decoded: int = 0  # Samples.
    cursors: list[ChannelCursor] = field(default_factory=list)  # One for each channel.
    tracks: list[Track] = field(default_factory=list)  # Release 0.1.0 stores none, and reads the default one.
    has_sound: bool = False  # The audio so far is clearly not silent.
    matches_browsers: bool = False  # They play the original file, so far, just as it was decoded.


@dataclass(frozen=True)
class Block:
    windows: list[Window]
    warnings: list[Notice]
    checkpoint: Checkpoint
    last: bool
    expected: int  # The best guess at the number of samples between the job's start and its end.
