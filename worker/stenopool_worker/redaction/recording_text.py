"""This module joins a recording's words into one text, which patterns can search across segments.

Each line holds one channel's words up to a long pause, so the other party never interrupts a line.
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from stenopool.pipeline.results import Phrase, TimedWord

WORD = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+)?|\d+|\n")
_LINE_PAUSE_SECONDS = 15

Range = tuple[int, int]  # The start and end offsets in the text.


class PlacedWord(NamedTuple):
    word: TimedWord
    phrase: Phrase


@dataclass(frozen=True)
class Finding:
    """A finding is one secret. It has several ranges if words that may stay come between its parts."""

    kind: str
    ranges: list[Range]


class RecordingText:
    def __init__(self, phrases: Iterable[Phrase]) -> None:
        self.phrases = list(phrases)
        self.words: list[PlacedWord] = []
        self.phrase_ranges: list[Range] = []
        self._offsets: list[int] = []
        channels: defaultdict[int | None, list[Phrase]] = defaultdict(list)
        for phrase in self.phrases:
            channels[phrase.channel].append(phrase)
        parts, length = [], 0
        for own in channels.values():
            for before, phrase in zip([None, *own], own, strict=False):
                goes_on, start = before and phrase.start - before.end <= _LINE_PAUSE_SECONDS, length
                for number, word in enumerate(phrase.words):
                    parts.append(word.text if number else (" " if goes_on else "\n") + word.text.lstrip())
                    self.words.append(PlacedWord(word, phrase))
                    self._offsets.append(length)
                    length += len(parts[-1])
                self.phrase_ranges.append((start, length))
        self.text = "".join(parts) + "\n"

    def words_in(self, start: int, end: int) -> range:
        """Return the indices of the words that this range of characters touches."""
        return range(bisect_right(self._offsets, start) - 1, bisect_left(self._offsets, end))

    def range_of(self, first: int, stop: int) -> Range:
        """Return a range of characters that touches exactly the words with these indices."""
        return self._offsets[first], self._offsets[stop - 1] + 1

    def word_at(self, offset: int) -> TimedWord:
        return self.words[bisect_right(self._offsets, offset) - 1].word

    def pause_between(self, end: int, start: int) -> float:
        """Return the seconds from the word that ends at one offset to the word that starts at a later one."""
        return self.word_at(start).start - self.word_at(end - 1).end

    def words_before(self, offset: int, characters: int = 300) -> list[re.Match[str]]:
        """Return the words of this line that come shortly before the offset, the nearest first."""
        line = self.text.rfind("\n", first := max(offset - characters, 0), offset)
        return list(WORD.finditer(self.text, max(line + 1, first), offset))[::-1]

    def words_after(self, offset: int, characters: int = 300) -> list[re.Match[str]]:
        line_end = self.text.find("\n", offset, offset + characters)
        return list(WORD.finditer(self.text, offset, offset + characters if line_end < 0 else line_end))
