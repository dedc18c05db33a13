"""This module joins a recording's words into one text, which patterns can search across segments.

Each line holds one channel's words up to a long pause, so the other party never interrupts a line.
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from stenopool.pipeline.results import Phrase, TimedWord

WORD = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+)?|\d+|\n")
_LINE_PAUSE_SECONDS = 15
_OVERLAP_SECONDS = 0.5  # An answer may begin before its question has ended.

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
    def __init__(
        self,
        phrases: Iterable[Phrase],
        rewrite: Callable[[list[str], str], list[str]] = lambda words, _: words,
    ) -> None:
        """`rewrite` gives each of a phrase's words as it is searched. An empty one belongs to the next."""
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
                texts = rewrite([word.text for word in phrase.words], phrase.language)
                first = next((number for number, text in enumerate(texts) if text), 0)
                texts[first] = (" " if goes_on else "\n") + texts[first].lstrip()
                for word, text in zip(phrase.words, texts, strict=True):
                    parts.append(text)
                    self.words.append(PlacedWord(word, phrase))
                    self._offsets.append(length)
                    length += len(parts[-1])
                self.phrase_ranges.append((start, length))
        self.text = "".join(parts) + "\n"

    def words_in(self, start: int, end: int) -> range:
        """Return the indices of the words that this range of characters touches."""
        first = self._offsets[bisect_right(self._offsets, start) - 1]
        return range(bisect_left(self._offsets, first), bisect_left(self._offsets, end))

    def range_of(self, first: int, stop: int) -> Range:
        """Return a range of characters that touches exactly the words with these indices."""
        return self._offsets[first], self._offsets[stop - 1] + 1

    def word_at(self, offset: int) -> TimedWord:
        return self.words[bisect_right(self._offsets, offset) - 1].word

    def phrase_at(self, offset: int) -> Phrase:
        return self.words[bisect_right(self._offsets, offset) - 1].phrase

    def replies_to(self, offset: int) -> list[int]:
        """Return where the other channels go on after a question that ends here, or else its own."""
        asked, channel = self.word_at(offset).end, self.phrase_at(offset).channel
        replies: dict[int | None, int] = {}
        for (word, phrase), place in zip(self.words, self._offsets, strict=True):
            if phrase.channel != channel and -_OVERLAP_SECONDS <= word.start - asked <= _LINE_PAUSE_SECONDS:
                replies.setdefault(phrase.channel, place + 1)
        return list(replies.values()) or [offset + 1]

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
