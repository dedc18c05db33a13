"""This module groups a transcript's segments into passages, and finds a query's hits in one.

A passage is the unit that is indexed. It holds everything that a hit shows, and also the words that follow,
so that a phrase that runs into the next passage is found without reading that passage.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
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
    languages: list[str] = field(default_factory=list)  # Without them, each segment has its job's language.
    next: list[PassageSegment] = field(default_factory=list)  # The first segment after it, of each channel.
    has_channels: bool = False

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

    def with_next(self) -> "Passage":
        """Return the passage with the next segment of each channel, which a hit may run on into."""
        lengths = {segment.channel: len(segment.text) + 1 for segment in self.next}
        following = {channel: text[lengths.get(channel, 0) :] for channel, text in self.following.items()}
        return Passage([*self.segments, *self.next], following)

    def find(self, query: Query, usual_language: str | None = None) -> Iterator[PassageSegment]:
        """Yield each segment that has every term, or has some while the next one has only the rest."""
        spelled, languages = (
            list(self.with_next().spellings()),
            self.languages or [usual_language or ""] * len(self.segments),
        )
        found = [
            {either for either in query.terms if any(_begins_in(own, t) for t in either)}
            for _, own in spelled
        ]

        def is_hit(*places: int) -> bool:
            has_all = len(set().union(*(found[place] for place in places))) == len(query.terms)
            return has_all and not any(_begins_in(spelled[n][1], t) for n in places for t in query.excluded)

        for place, (segment, language) in enumerate(zip(self.segments, languages, strict=True)):
            if not found[place] or query.language not in (None, language):
                continue
            channel = f"Channel {segment.channel}" if self.has_channels or segment.channel else ""
            if query.speaker in (None, speaker_key(segment.speaker or channel)):
                later = (
                    n for n in range(place + 1, len(spelled)) if spelled[n][0].channel == segment.channel
                )
                after = next(later, place)
                if is_hit(place) or (len(found[after]) < len(query.terms) and is_hit(place, after)):
                    yield segment


def _begins_in(spellings: set[tuple[Words, int]], term: Term) -> bool:
    return any(term.begins_within(*spelling) for spelling in spellings)


def passages_of(segments: Sequence[Segment]) -> list[Passage]:
    kept = [PassageSegment(s.id, s.start, s.end, s.channel or 0, s.speaker, s.text) for s in segments]
    following: defaultdict[int, str] = defaultdict(str)
    nearest: dict[int, PassageSegment] = {}
    backwards = []
    for first in reversed(range(0, len(kept), _SEGMENTS_IN_PASSAGE)):
        own = kept[first : first + _SEGMENTS_IN_PASSAGE]
        channels = dict.fromkeys(segment.channel for segment in own)
        languages = [segment.language for segment in segments[first : first + _SEGMENTS_IN_PASSAGE]]
        after = [nearest[channel] for channel in channels if channel in nearest]
        backwards.append(
            Passage(
                own,
                {channel: following[channel] for channel in channels},
                first,
                languages,
                after,
                segments[0].channel is not None,
            )
        )
        for segment in reversed(own):
            text = f"{segment.text} {following[segment.channel]}"
            following[segment.channel] = text[: len(segment.text) + _FOLLOWING_CHARACTERS]
            nearest[segment.channel] = segment
    return backwards[::-1]
