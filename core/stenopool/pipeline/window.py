"""The window, which is the unit of work, and what the engine reads in one."""

from dataclasses import dataclass, field, replace
from typing import Self

from stenopool.transcript import Notice

SAMPLE_RATE = 16_000
BYTES_PER_SAMPLE = 2

Span = tuple[int, int]


def samples(seconds: float) -> int:
    return round(seconds * SAMPLE_RATE)


# Whisper hears 30 s, and loses words that end at the very edge.
MAX_LENGTH = samples(29.5)


@dataclass(frozen=True, slots=True)
class Window:
    """A stretch of one channel, in samples on the media's clock."""

    start: int
    end: int
    speech: list[Span]  # Counted from `start`.
    channel: int | None = None
    overlap: int = 0  # Samples shared with the channel's previous window.
    horizon: int = 0  # No later window of the job starts before this.
    block: str = ""  # The storage key of its audio, which begins at byte `offset`.
    offset: int = 0
    ends_block: bool = False

    @property
    def length(self) -> int:
        return self.end - self.start

    @property
    def cuts_speech(self) -> bool:
        """Then a neighbour overlaps it."""
        return bool(self.overlap) or self.speech[-1][1] == self.length == MAX_LENGTH


@dataclass(frozen=True, slots=True)
class TimedWord:
    """A word with its tokens. Without alignment the times are estimates."""

    text: str
    tokens: list[int]
    start: float
    end: float
    probability: float


@dataclass(frozen=True, slots=True)
class Phrase:
    """A segment to be. The figures are those of the decoding that it came from."""

    pieces: list[TimedWord]
    language: str
    avg_logprob: float
    no_speech_prob: float
    compression_ratio: float
    temperature: float
    channel: int | None = None

    @property
    def start(self) -> float:
        return self.pieces[0].start

    @property
    def end(self) -> float:
        return self.pieces[-1].end


@dataclass(frozen=True, slots=True)
class WindowResult:
    """What the engine read in a window, in seconds from the window's start."""

    phrases: list[Phrase] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)

    def shifted(self, seconds: float) -> Self:
        def moved(piece: TimedWord) -> TimedWord:
            return TimedWord(
                piece.text, piece.tokens, piece.start + seconds, piece.end + seconds, piece.probability
            )

        return type(self)(
            [replace(phrase, pieces=list(map(moved, phrase.pieces))) for phrase in self.phrases],
            [
                replace(w, start=round(w.start + seconds, 3), end=round(w.end + seconds, 3))
                for w in self.warnings
            ],
        )
