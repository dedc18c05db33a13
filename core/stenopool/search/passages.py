"""This module groups a transcript's segments into passages, and finds a query's hits in one.

A passage is the unit that is indexed. It holds everything that a hit shows, and also the words that follow,
so that a phrase that runs into the next passage is found without reading that passage.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from stenopool.search import Hit
from stenopool.search.query import MAX_QUERY_CHARACTERS, Query, Term, Words, speaker_key, spellings_of
from stenopool.segments import Segment

_SEGMENTS_IN_PASSAGE = 8
_FOLLOWING_CHARACTERS = MAX_QUERY_CHARACTERS + 64  # The text may have punctuation that a phrase lacks.


class PassageSegment(NamedTuple):
    id: int
    start: float
    end: float
    channel: int  # 0 if the channels are mixed.
    speaker: str | None
    text: str

    def as_hit(self, job_id: str | None, name: str | None) -> Hit:
        return Hit(job_id, name, self.id, self.start, self.end, self.speaker, self.text)


@dataclass(frozen=True)
class Passage:
    segments: list[PassageSegment]
    following: dict[int, str]  # The text that follows the passage, by channel.
    before: int | None = None  # The number of segments before it. Without that, the ids are in order.

    def place_of(self, segment: PassageSegment) -> int:
        """Return a segment's place in its transcript, from 1. Edits can put the ids out of order."""
        return segment.id if self.before is None else self.before + self.segments.index(segment) + 1

    def spellings(self) -> Iterator[tuple[PassageSegment, set[tuple[Words, int]]]]:
        """Yield each segment with, per spelling, the words from its start onward and how many are its own."""
        onward = {channel: spellings_of(text) for channel, text in self.following.items()}
        backwards = []
        for segment in reversed(self.segments):
            own, later = spellings_of(segment.text), onward[segment.channel]
            both = onward[segment.channel] = own[0] + later[0], own[1] + later[1]
            backwards.append((segment, {(both[0], len(own[0])), (both[1], len(own[1]))}))
        return reversed(backwards)

    def find(self, query: Query) -> Iterator[PassageSegment]:
        for segment, spellings in self.spellings():
            if query.speaker not in (None, speaker_key(segment.speaker or "")):
                continue
            has = partial(_begins_in, spellings)
            if all(map(has, query.terms)) and not any(map(has, query.excluded)):
                yield segment


def _begins_in(spellings: set[tuple[Words, int]], term: Term) -> bool:
    return any(term.begins_within(*spelling) for spelling in spellings)


def passages_of(segments: Sequence[Segment]) -> list[Passage]:
    kept = [PassageSegment(s.id, s.start, s.end, s.channel or 0, s.speaker, s.text) for s in segments]
    following: defaultdict[int, str] = defaultdict(str)
    backwards = []
    for first in reversed(range(0, len(kept), _SEGMENTS_IN_PASSAGE)):
        own = kept[first : first + _SEGMENTS_IN_PASSAGE]
        backwards.append(
            Passage(own, {segment.channel: following[segment.channel] for segment in own}, first)
        )
        for segment in reversed(own):
            text = f"{segment.text} {following[segment.channel]}"
            following[segment.channel] = text[:_FOLLOWING_CHARACTERS]
    return backwards[::-1]
