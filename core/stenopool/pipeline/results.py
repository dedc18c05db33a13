"""This module defines what transcribing a window gives, before it is stitched into segments.

The ledger stores these classes as JSON, so their field names are part of the stored format.
"""

from dataclasses import dataclass, field, replace
from typing import Annotated, Self

from pydantic import Field

from stenopool.segments import Notice


@dataclass(frozen=True, slots=True)
class TimedWord:
    """A timed word keeps its tokens and the space before it. Without alignment its times are estimates."""

    text: str
    tokens: list[int]
    start: float
    end: float
    probability: float


@dataclass(frozen=True, slots=True)
class Phrase:
    """A phrase becomes a segment when it is published. It has scores only if its engine gives them."""

    words: Annotated[list[TimedWord], Field(alias="pieces")]  # The alias is the name in the ledger.
    language: str
    avg_logprob: float | None = None
    no_speech_prob: float | None = None
    compression_ratio: float | None = None
    temperature: float | None = None
    channel: int | None = None
    model: str | None = None
    speaker: str | None = None  # Only a script names the speaker of a phrase.

    @property
    def start(self) -> float:
        return self.words[0].start

    @property
    def end(self) -> float:
        return self.words[-1].end


@dataclass(frozen=True, slots=True)
class WindowResult:
    """A window's result holds its phrases and its warnings, in seconds from the window's start."""

    phrases: list[Phrase] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)
    unread_languages: list[str] = field(default_factory=list)  # The model left out the speech in these.

    def read_by(self, model: str) -> Self:
        return replace(self, phrases=[replace(phrase, model=model) for phrase in self.phrases])

    def shifted(self, seconds: float) -> Self:
        """Return the same result with all its times later by this many seconds."""

        def moved(word: TimedWord) -> TimedWord:
            return TimedWord(
                word.text, word.tokens, word.start + seconds, word.end + seconds, word.probability
            )

        return type(self)(
            [replace(phrase, words=list(map(moved, phrase.words))) for phrase in self.phrases],
            [
                replace(w, start=round(w.start + seconds, 3), end=round(w.end + seconds, 3))
                for w in self.warnings
            ],
        )
