"""This module applies a list of edits in memory, and reads only the segments that they need."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from stenopool.edits import (
    MAX_SEGMENT_CHARACTERS,
    Edit,
    Redact,
    RenameSpeaker,
    Replace,
    Revert,
    SetSpeaker,
    SetText,
)
from stenopool.errors import StenopoolError
from stenopool.ledger.edits.stored_revision import StoredRevision
from stenopool.segments import Segment
from stenopool.text.matching import folded, token_keys
from stenopool.text.segment_edits import with_replaced, with_text
from stenopool.text.speaker_names import with_speaker

_MAX_CHARACTERS_PER_SECOND = 100  # One speaker reaches about 20.
_MAX_REWRITTEN_CHARACTERS = 10**7
_MAX_LISTED_IDS = 500  # A revert that touches more segments than this reads them all.


class Draft:
    """A draft is the next revision, before it is stored. It changes nothing in the ledger."""

    def __init__(self, base: StoredRevision, duration: float, *, timed: bool) -> None:
        self.speaker_names = base.speaker_names()
        self.redactions: list[Redact] = []
        self._base, self._duration, self._timed = base, duration, timed
        self._stored: dict[int, Segment] = {}
        self._edited: dict[int, Segment] = {}
        self._has_all, self._rewritten = False, 0
        self._labels: set[str] | None = None

    @property
    def changed_segments(self) -> list[Segment]:
        return [segment for segment in self._edited.values() if segment != self._stored[segment.id]]

    def apply(self, edits: Iterable[Edit]) -> None:
        for number, edit in enumerate(edits):
            try:
                self._apply(edit)
            except _Refused as error:
                param = f"edits.{number}"
                raise StenopoolError(
                    "invalid_edit", f"{param}: {error} Nothing was changed.", param
                ) from None

    def _apply(self, edit: Edit) -> None:
        match edit:
            case Replace():
                self._replace(edit)
            case SetText():
                self._edited[edit.segment] = with_text(
                    self._segment(edit.segment), edit.text, timed=self._timed
                )
            case SetSpeaker():
                self.speaker_names, label = self.speaker_names.label_for(edit.speaker)
                self._edited[edit.segment] = with_speaker(self._segment(edit.segment), label)
            case RenameSpeaker():
                self._rename(edit)
            case Redact():
                if edit.start >= self._duration:
                    raise _Refused(f"The recording ends at {self._duration} s.")
                if self._base.single_segment and not self._timed:
                    raise _Refused("A single segment without word times could only be erased whole.")
                self.redactions.append(edit)
            case Revert():
                self._revert(edit)

    def _replace(self, edit: Replace) -> None:
        self._read(None)
        current = (self._stored | self._edited).values()
        self._check_cost(edit, [segment.text for segment in current])
        for segment in with_replaced(current, edit.find, edit.with_):
            if len(segment.text) > MAX_SEGMENT_CHARACTERS and not self._base.single_segment:
                raise _Refused(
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
            raise _Refused("The text would be far longer than anything that the recording can hold.")
        if self._rewritten > _MAX_REWRITTEN_CHARACTERS:
            raise _Refused(f"A list may search {_MAX_REWRITTEN_CHARACTERS:,} characters. Send it in parts.")

    def _rename(self, edit: RenameSpeaker) -> None:
        self._labels = self._base.speaker_labels() if self._labels is None else self._labels
        labels = self._labels | {segment.speaker for segment in self._edited.values() if segment.speaker}
        if edit.speaker not in (names := {self.speaker_names.names.get(label, label) for label in labels}):
            known = f"The speakers are {', '.join(sorted(names)[:20])}." if names else "It has no speakers."
            raise _Refused(f"The transcript has no speaker {edit.speaker}. {known}")
        self.speaker_names = self.speaker_names.renamed(edit.speaker, edit.name, labels)

    def _revert(self, edit: Revert) -> None:
        if edit.revision > self._base.number:
            raise _Refused(f"The latest revision is {self._base.number}.")
        earlier = replace(self._base, number=edit.revision)
        ids = earlier.ids_changed_later()
        wanted = ids if len(ids) <= _MAX_LISTED_IDS else None
        self._read(wanted)
        self._edited = {segment.id: segment for segment in earlier.segments(wanted) if segment.id in ids}
        self.speaker_names, self._labels = earlier.speaker_names(), earlier.speaker_labels()

    def _segment(self, segment_id: int) -> Segment:
        if segment_id not in self._stored:
            self._read([segment_id])
        if segment_id not in self._stored:
            raise _Refused(f"The transcript has no segment {segment_id}.")
        return self._edited.get(segment_id) or self._stored[segment_id]

    def _read(self, ids: Collection[int] | None) -> None:
        if not self._has_all:
            found = {segment.id: segment for segment in self._base.segments(ids)}
            self._stored, self._has_all = (found, True) if ids is None else (self._stored | found, False)


class _Refused(Exception):
    """An edit does not fit the transcript."""
