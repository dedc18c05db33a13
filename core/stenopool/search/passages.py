"""This module groups a transcript's segments into passages, and finds a query's hits in one.

A passage is the unit that is indexed. It holds all that a hit shows, and the words that come after it, so a
phrase that runs on into the next passage is found without that one.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from stenopool.search import Hit
from stenopool.search.query import MAX_QUERY_CHARACTERS, Query, Words, speaker_key, spellings_of
from stenopool.segments import Segment

_SEGMENTS_IN_PASSAGE = 8
_FOLLOWING_CHARACTERS = MAX_QUERY_CHARACTERS + 64  # The text may have punctuation that a phrase lacks.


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
    following: dict[int, str]  # This text comes next on each channel.

    def spellings(self) -> Iterator[tuple[PassageSegment, set[tuple[Words, int]]]]:
        """Yield each segment with, in each spelling, its channel's words from there on and its own number."""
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
            if all(any(term.begins_within(*spelling) for spelling in spellings) for term in query.terms):
                yield segment


def passages_of(segments: Sequence[Segment]) -> list[Passage]:
    kept = [PassageSegment(s.id, s.start, s.end, s.channel or 0, s.speaker, s.text) for s in segments]
    following: defaultdict[int, str] = defaultdict(str)
    backwards = []
    for first in reversed(range(0, len(kept), _SEGMENTS_IN_PASSAGE)):
        own = kept[first : first + _SEGMENTS_IN_PASSAGE]
        backwards.append(Passage(own, {segment.channel: following[segment.channel] for segment in own}))
        for segment in reversed(own):
            following[segment.channel] = f"{segment.text} {following[segment.channel]}"[
                :_FOLLOWING_CHARACTERS
            ]
    return backwards[::-1]
