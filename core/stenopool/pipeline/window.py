"""This module defines the window, which is the unit of work."""

from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

PEAKS_PER_SECOND = 50
SAMPLE_RATE = 16_000
BYTES_PER_SAMPLE = 2

Span = tuple[int, int]


def samples(seconds: float) -> int:
    return round(seconds * SAMPLE_RATE)


# Whisper hears 30 s, and loses words that end at the very edge.
MAX_LENGTH = samples(29.5)


@dataclass(frozen=True, slots=True)
class Window:
    """A window is a stretch of one channel, given in samples on the media's clock."""

    start: int
    end: int
    speech: list[Span]  # These ranges of samples count from the window's start.
    channel: int | None = None
    overlap: int = 0  # The number of samples that the channel's previous window has too.
    # No later window of the job starts before this sample. The alias is the name in the ledger.
    next_start: Annotated[int, Field(alias="horizon")] = 0
    block: str = ""  # The window's audio lies in the storage under this key, from byte `offset`.
    offset: int = 0
    ends_block: bool = False
    gains: list[float] = field(default_factory=list)  # The gain of each span of speech, if any was raised.

    @property
    def length(self) -> int:
        return self.end - self.start

    @property
    def cuts_speech(self) -> bool:
        """Say whether an edge of the window lies inside speech, in which case a neighbour overlaps it."""
        return bool(self.overlap) or self.speech[-1][1] == self.length == MAX_LENGTH
