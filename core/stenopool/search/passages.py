"""This module groups a transcript's segments into passages, and finds a query's hits in one.

A passage is the unit that is indexed. It holds all that a hit shows, and the words that come after it, so a
phrase that runs on into the next passage is found without that one.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

from stenopool.search import Hit
from stenopool.search.query import MAX_PHRASE_WORDS, Query, search_words, speaker_key
from stenopool.transcript import Segment

_SEGMENTS_IN_PASSAGE = 8


class PassageSegment(NamedTuple):
    id: int
    start: float
    end: float
    channel: int  # It is 0 where the channels are mixed.
    speaker: str | None
    text: str

    def as_hit(self, job_id: str | None, name: str | None) -> Hit:
        return Hit(job_id, name, self.id, self.start, self.end, self.speaker, self.text)


@dataclass(frozen=True)
class Passage:
    segments: list[PassageSegment]
    following: dict[int, str]  # The search words that come next on each channel, with spaces between them.

    def words_by_segment(self) -> Iterator[tuple[PassageSegment, list[str], int]]:
        """Yield each segment with the words of its channel from there on, and the number that are its own."""
        words = [search_words(segment.text) for segment in self.segments]
        for position, segment in enumerate(self.segments):
            later = zip(self.segments[position:], words[position:], strict=True)
            onward = [word for other, own in later if other.channel == segment.channel for word in own]
            yield segment, onward + self.following[segment.channel].split(), len(words[position])

    def find(self, query: Query) -> Iterator[PassageSegment]:
        for segment, words, own in self.words_by_segment():
            if query.speaker not in (None, speaker_key(segment.speaker or "")):
                continue
            if all(any(term.begins_at(words, first) for first in range(own)) for term in query.terms):
                yield segment


def passages_of(segments: Sequence[Segment]) -> Iterator[Passage]:
    kept = [PassageSegment(s.id, s.start, s.end, s.channel or 0, s.speaker, s.text) for s in segments]
    words: defaultdict[int, list[list[str]]] = defaultdict(list)
    for segment in kept:
        words[segment.channel].append(search_words(segment.text))
    passed: defaultdict[int, int] = defaultdict(int)
    for first in range(0, len(kept), _SEGMENTS_IN_PASSAGE):
        own = kept[first : first + _SEGMENTS_IN_PASSAGE]
        for segment in own:
            passed[segment.channel] += 1
        channels = {segment.channel for segment in own}
        yield Passage(own, {channel: _first_words(words[channel], passed[channel]) for channel in channels})


def _first_words(segments: list[list[str]], first: int) -> str:
    onward = chain.from_iterable(segments[number] for number in range(first, len(segments)))
    return " ".join(islice(onward, MAX_PHRASE_WORDS - 1))
