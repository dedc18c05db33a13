"""This module keeps the speakers' names apart from the segments, so that renaming one rewrites none."""

from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass, field, replace
from typing import Self

from stenopool.segments import Segment, Speaker, label_of


@dataclass(frozen=True)
class SpeakerNames:
    """A segment is stored with a label, which is its speaker's name unless `names` has another."""

    names: dict[str, str] = field(default_factory=dict)
    reassigned: bool = False  # An edit has given a segment to another speaker.

    def renamed(self, old: str, new: str, labels: Set[str]) -> Self:
        own = {label: new for label in labels if self.names.get(label, label) == old}
        return replace(self, names=self.names | own)

    def label_for(self, name: str) -> tuple[Self, str]:
        """Return the updated names, and the label to store so that a segment is shown with `name`."""
        label = next((label for label, shown in self.names.items() if shown == name), name)
        names = self.names
        if names.get(label, label) != name:  # The label is still in use by a speaker who was renamed.
            label = f"{name}\t{len(names)}"  # No name holds a tab.
            names = names | {label: name}
        return replace(self, names=names, reassigned=True), label

    def named(self, segment: Segment) -> Segment:
        name = self.names.get(label_of(segment) or "")
        return with_speaker(segment, name) if name else segment

    def renamed_speakers(self, diarized: Sequence[Speaker]) -> list[Speaker]:
        """Return diarization's speakers by their present names, or none if an edit has outdated them."""
        if self.reassigned:
            return []
        turns: defaultdict[str, list[tuple[float, float]]] = defaultdict(list)
        for speaker in diarized:
            turns[self.names.get(speaker.name, speaker.name)] += speaker.turns
        return [Speaker.of(name, own) for name, own in turns.items()]


def with_speaker(segment: Segment, speaker: str) -> Segment:
    words = [replace(word, speaker=speaker) for word in segment.words]
    return replace(segment, speaker=speaker, words=words)
