"""This module applies a list of edits in memory, and reads only the segments that they need."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Protocol, Self

from stenopool.editing import timeline
from stenopool.editing.text import with_replaced, with_text
from stenopool.editing.timeline import Refused
from stenopool.edits import (
    MAX_SEGMENT_CHARACTERS,
    Edit,
    Insert,
    Join,
    Redact,
    RenameSpeaker,
    Replace,
    Retime,
    Revert,
    SetSpeaker,
    SetText,
    Split,
)
from stenopool.errors import StenopoolError
from stenopool.segments import Segment, label_of
from stenopool.text.matching import folded, token_keys
from stenopool.text.speaker_names import SpeakerNames, with_speaker

_MAX_CHARACTERS_PER_SECOND = 100  # One speaker reaches about 20.
_MAX_REWRITTEN_CHARACTERS = 10**7
_MAX_LISTED_IDS = 500  # A revert that touches more segments than this reads them all.


class Base(Protocol):
    """A base is the revision that is being edited. A segment that an edit has removed has no text."""

    @property
    def number(self) -> int: ...

    @property
    def single_segment(self) -> bool: ...

    def segments(self, ids: Collection[int] | None = None) -> list[Segment]: ...

    def ids_around(self, start: float, end: float) -> set[int]:
        """Return the segments that overlap these times, and each channel's nearest on either side."""

    def last_id(self) -> int: ...

    def speaker_names(self) -> SpeakerNames: ...

    def speaker_labels(self) -> set[str]: ...

    def earlier(self, number: int) -> tuple[Self, set[int]]:
        """Return an earlier revision, with the ids of the segments that have changed since."""


class Draft:
    """A draft is the next revision, before it is stored. It changes nothing in its base."""

    def __init__(self, base: Base, duration: float, *, timed: bool) -> None:
        self.speaker_names = base.speaker_names()
        self.redactions: list[Redact] = []
        self._base, self._duration, self._timed = base, duration, timed
        self._stored: dict[int, Segment] = {}
        self._edited: dict[int, Segment] = {}
        self._has_all, self._rewritten = False, 0
        self._labels: set[str] | None = None

    @property
    def changed_segments(self) -> list[Segment]:
        return [segment for segment in self._edited.values() if segment != self._stored.get(segment.id)]

    def apply(self, edits: Iterable[Edit]) -> None:
        for number, edit in enumerate(edits):
            try:
                self._apply(edit)
            except Refused as error:
                param = f"edits.{number}"
                raise StenopoolError(
                    "invalid_edit", f"{param}: {error} Nothing was changed.", param
                ) from None

    def _apply(self, edit: Edit) -> None:
        match edit:
            case Replace():
                self._replace(edit)
            case SetText():
                old = self._segment(edit.segment, may_be_removed=True)
                new = with_text(old, edit.text, timed=self._timed)
                self._edited[old.id] = new if old.text or not new.text else self._with_room(new)
            case Split() | Join() | Retime() | Insert() if self._base.single_segment:
                raise Refused("A job with single_segment has one segment, whose times are fixed.")
            case Split():
                halves = timeline.split(self._segment(edit.segment), edit.word, self._new_id())
                self._edited |= {half.id: half for half in halves}
            case Join():
                self._join(self._segment(edit.segment))
            case Retime():
                self._edited[edit.segment] = self._with_room(
                    timeline.stretched(self._segment(edit.segment), edit.start, edit.end)
                )
            case Insert():
                self._insert(edit)
            case SetSpeaker():
                self.speaker_names, label = self.speaker_names.label_for(edit.speaker)
                self._edited[edit.segment] = with_speaker(
                    self._segment(edit.segment, may_be_removed=True), label
                )
            case RenameSpeaker():
                self._rename(edit)
            case Redact():
                if (edit.start or 0) >= self._duration and not edit.find:
                    raise Refused(f"The recording ends at {self._duration} s.")
                if self._base.single_segment and not self._timed:
                    raise Refused("A single segment without word times could only be erased whole.")
                self.redactions.append(edit)
            case Revert():
                self._revert(edit)

    def _join(self, first: Segment) -> None:
        later = (
            s
            for s in self._around(first)
            if s.channel == first.channel and (s.start, s.id) > (first.start, first.id)
        )
        if not (second := next(later, None)):
            raise Refused(f"No segment follows segment {first.id}.")
        if len((whole := timeline.joined(first, second)).text) > MAX_SEGMENT_CHARACTERS:
            raise Refused(f"Segment {first.id} would have more than {MAX_SEGMENT_CHARACTERS:,} characters.")
        self._edited |= {first.id: whole, second.id: with_text(second, "", timed=False)}

    def _insert(self, edit: Insert) -> None:
        """Add a segment, with the language and the channel of the nearest one, if possible of its speaker."""
        empty = Segment(self._new_id(), edit.start, edit.end, "", "en", None, [], [], None, None, None, None)
        names = self.speaker_names

        def distance(other: Segment) -> tuple[bool, float]:
            is_other_speaker = bool(edit.speaker) and label_of(names.named(other)) != edit.speaker
            return is_other_speaker, max(other.start - edit.end, edit.start - other.end)

        if nearest := min(self._around(empty), key=distance, default=None):
            empty = replace(
                empty, language=nearest.language, channel=nearest.channel, speaker=nearest.speaker
            )
        if edit.speaker:
            self.speaker_names, label = names.label_for(edit.speaker)
            empty = replace(empty, speaker=label)
        new = timeline.stretched(with_text(empty, edit.text, timed=self._timed), edit.start, edit.end)
        self._edited[new.id] = self._with_room(new)

    def _with_room(self, segment: Segment) -> Segment:
        """Shorten the segments of the same channel that this one overlaps, and return it."""
        if segment.end > self._duration:
            raise Refused(f"The recording ends at {self._duration} s.")
        for other in self._around(segment):
            if other.channel == segment.channel and other.start < segment.end and segment.start < other.end:
                self._edited[other.id] = timeline.out_of_the_way(other, segment.start, segment.end)
        # Diarization's turns no longer fit the segments.
        self.speaker_names = replace(self.speaker_names, reassigned=True)
        return segment

    def _around(self, segment: Segment) -> list[Segment]:
        """Return other segments in the order of their times, among which are this one's neighbours."""
        self._read(None if self._edited else self._base.ids_around(segment.start, segment.end))
        others = (s for s in (self._stored | self._edited).values() if s.text and s.id != segment.id)
        return sorted(others, key=lambda other: (other.start, other.id))

    def _new_id(self) -> int:
        return max([self._base.last_id(), *self._edited]) + 1

    def _replace(self, edit: Replace) -> None:
        self._read(None)
        current = sorted((self._stored | self._edited).values(), key=lambda s: (s.start, s.id))
        self._check_cost(edit, [segment.text for segment in current])
        for segment in with_replaced(current, edit.find, edit.with_):
            if len(segment.text) > MAX_SEGMENT_CHARACTERS and not self._base.single_segment:
                raise Refused(
                    f"Segment {segment.id} would have more than {MAX_SEGMENT_CHARACTERS:,} characters."
                )
            self._edited[segment.id] = segment

    def _check_cost(self, edit: Replace, texts: list[str]) -> None:
        """Refuse a replacement that would fill the memory or take minutes, before any of it is done."""
        key = max(token_keys(edit.find), key=len)
        counts = [folded(text).count(key) for text in texts]
        growth = sum(counts) * max(len(edit.with_) - len(edit.find), 0)
        self._rewritten += growth + sum(len(text) for text, count in zip(texts, counts, strict=True) if count)
        room = _MAX_CHARACTERS_PER_SECOND * self._duration + 2 * MAX_SEGMENT_CHARACTERS
        if growth and growth + sum(map(len, texts)) > room:
            raise Refused("The text would be far longer than anything that the recording can hold.")
        if self._rewritten > _MAX_REWRITTEN_CHARACTERS:
            raise Refused(f"A list may search {_MAX_REWRITTEN_CHARACTERS:,} characters. Send it in parts.")

    def _rename(self, edit: RenameSpeaker) -> None:
        self._labels = self._base.speaker_labels() if self._labels is None else self._labels
        labels = self._labels | {segment.speaker for segment in self._edited.values() if segment.speaker}
        if edit.speaker not in (names := {self.speaker_names.names.get(label, label) for label in labels}):
            known = f"The speakers are {', '.join(sorted(names)[:20])}." if names else "It has no speakers."
            raise Refused(f"The transcript has no speaker {edit.speaker}. {known}")
        self.speaker_names = self.speaker_names.renamed(edit.speaker, edit.name, labels)

    def _revert(self, edit: Revert) -> None:
        if edit.revision > self._base.number:
            raise Refused(f"The latest revision is {self._base.number}.")
        earlier, ids = self._base.earlier(edit.revision)
        wanted = ids if len(ids) <= _MAX_LISTED_IDS else None
        self._read(wanted)
        # A segment that was added since is removed.
        self._edited = {number: with_text(self._stored[number], "", timed=False) for number in ids}
        self._edited |= {segment.id: segment for segment in earlier.segments(wanted) if segment.id in ids}
        self.speaker_names, self._labels = earlier.speaker_names(), earlier.speaker_labels()

    def _segment(self, segment_id: int, *, may_be_removed: bool = False) -> Segment:
        if segment_id not in self._stored:
            self._read([segment_id])
        found = self._edited.get(segment_id) or self._stored.get(segment_id)
        if not found or not (found.text or may_be_removed):
            raise Refused(f"The transcript has no segment {segment_id}.")
        return found

    def _read(self, ids: Collection[int] | None) -> None:
        if not self._has_all:
            found = {segment.id: segment for segment in self._base.segments(ids)}
            self._stored, self._has_all = (found, True) if ids is None else (self._stored | found, False)
