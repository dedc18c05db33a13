"""This module measures a conversation: who speaks how fast and how long, over whom, and when nobody does."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise

from stenopool.models.languages import UNSPACED
from stenopool.segments import Segment, Speaker, label_of

Span = tuple[float, float]

# A turn that overlaps less only comes promptly, and a shorter one is a listener's "yeah".
_LEAST_OVERLAP_SECONDS, _SHORTEST_INTERRUPTION_SECONDS = 0.2, 1.0


@dataclass
class Talk:
    """Talk sums up the segments under each label, which is a speaker, a channel or None."""

    spans: defaultdict[str | None, list[Span]] = field(default_factory=lambda: defaultdict(list))
    words: Counter[str | None] = field(default_factory=Counter)
    has_speakers: bool = False

    def add(self, segment: Segment) -> None:
        label, text = label_of(segment), segment.text
        self.spans[label].append((segment.start, segment.end))
        self.words[label] += (
            sum(map(str.isalnum, text)) if segment.language in UNSPACED else len(text.split())
        )
        self.has_speakers |= segment.speaker is not None

    def speakers(self, diarized: Sequence[Speaker] = ()) -> list[Speaker]:
        """Return everyone who has words, with their measures. Those not diarized take turns from segments."""
        heard = {speaker.name: speaker for speaker in diarized}
        labels = [label for label in self.spans if label and self.has_speakers]
        found = [heard.get(label) or Speaker.of(label, self.spans[label]) for label in labels]
        return [
            replace(
                speaker,
                words_per_minute=round(60 * self.words[speaker.name] / speaker.talk_seconds, 1)
                if speaker.talk_seconds
                else 0,
                longest_turn_seconds=round(max((end - start for start, end in speaker.turns), default=0), 3),
                interruptions=interruptions,
            )
            for speaker, interruptions in zip(found, _interruptions(found), strict=True)
        ]

    def silence_and_overlap(self, speakers: Sequence[Speaker], start: float, end: float) -> dict[str, float]:
        """Return the seconds between these times in which nobody speaks, and in which several do."""
        voices = speakers or [Speaker.of(label or "", spans) for label, spans in self.spans.items()]
        edges = sorted(edge for voice in voices for a, b in voice.turns for edge in ((a, 1), (b, -1)))
        counts = accumulate(change for _, change in edges)
        stretches = [(b - a, count) for ((a, _), (b, _)), count in zip(pairwise(edges), counts, strict=False)]
        speech, overlap = (sum(length for length, count in stretches if count >= n) for n in (1, 2))
        return {
            "silence_seconds": round(max(end - start - speech, 0), 3),
            "overlap_seconds": round(overlap, 3),
        }


def talk_of(segments: Iterable[Segment]) -> Talk:
    talk = Talk()
    for segment in segments:
        talk.add(segment)
    return talk


def _interruptions(speakers: Sequence[Speaker]) -> list[int]:
    """Count each speaker's turns that begin while another person speaks, and go on after that one stops."""
    ends = sorted((end, start) for speaker in speakers for start, end in speaker.turns)

    def takes_the_floor(start: float, end: float) -> bool:
        inside = ends[bisect_left(ends, (start + _LEAST_OVERLAP_SECONDS,)) : bisect_left(ends, (end,))]
        return end - start >= _SHORTEST_INTERRUPTION_SECONDS and any(other < start for _, other in inside)

    return [sum(takes_the_floor(*turn) for turn in speaker.turns) for speaker in speakers]
