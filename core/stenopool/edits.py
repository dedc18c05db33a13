"""This module defines the edits to a transcript, and the revisions that they make."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue, model_validator

from stenopool.parsing.phrases import MAX_PHRASE_CHARACTERS, has_word, one_line
from stenopool.parsing.speakers import speaker_name
from stenopool.segments import Redaction, Segment, Speaker

MAX_EDITS = 1000  # In one revision.
MAX_SEGMENT_CHARACTERS = 10_000
MAX_NUMBER = 2**31 - 2  # Of a segment or a revision.


def _with_word(text: str) -> str:
    if not has_word(text):
        raise ValueError("it needs a letter or a digit. To change only punctuation, use set_text")
    return text


_Phrase = Annotated[str, Field(max_length=MAX_PHRASE_CHARACTERS), AfterValidator(one_line)]
_Name = Annotated[str, AfterValidator(speaker_name)]
_SegmentId = Annotated[int, Field(ge=1, le=MAX_NUMBER, strict=True)]
_RevisionNumber = Annotated[int, Field(ge=0, le=MAX_NUMBER, strict=True)]
_Seconds = Annotated[float, Field(ge=0, strict=True)]


class _Strict(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, validate_by_name=True, serialize_by_alias=True
    )


class Replace(_Strict):
    """Replace a word or a phrase everywhere. `find` matches whole words, ignoring case."""

    op: Literal["replace"] = "replace"
    find: Annotated[_Phrase, AfterValidator(_with_word)]
    with_: Annotated[_Phrase, Field(alias="with")]


class SetText(_Strict):
    """Give a segment a new text. An empty text removes the segment."""

    op: Literal["set_text"] = "set_text"
    segment: _SegmentId
    text: Annotated[str, Field(max_length=MAX_SEGMENT_CHARACTERS), AfterValidator(one_line)]


class SetSpeaker(_Strict):
    """Assign a segment to another speaker, who may be new."""

    op: Literal["set_speaker"] = "set_speaker"
    segment: _SegmentId
    speaker: _Name


class RenameSpeaker(_Strict):
    """Rename a speaker. If the new name is in use, the two speakers are merged."""

    op: Literal["rename_speaker"] = "rename_speaker"
    speaker: _Name
    name: _Name


class Split(_Strict):
    """Split a segment before a word, which is counted from 0. The second half gets an unused id."""

    op: Literal["split"] = "split"
    segment: _SegmentId
    word: Annotated[int, Field(ge=0, le=MAX_NUMBER, strict=True)]


class Join(_Strict):
    """Join a segment with the next one of its channel. The whole keeps the first one's id and speaker."""

    op: Literal["join"] = "join"
    segment: _SegmentId


class _Timed(_Strict):
    start: _Seconds
    end: _Seconds

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.end <= self.start:
            raise ValueError("end must be after start")
        return self


class Retime(_Timed):
    """Give a segment other times. A neighbour that it would overlap is shortened."""

    op: Literal["retime"] = "retime"
    segment: _SegmentId


class Insert(_Timed):
    """Add a segment. Without a speaker, it gets that of the nearest segment."""

    op: Literal["insert"] = "insert"
    text: Annotated[
        str, Field(max_length=MAX_SEGMENT_CHARACTERS), AfterValidator(one_line), Field(min_length=1)
    ]
    speaker: _Name | None = None


class Redact(_Strict):
    """Permanently erase a phrase everywhere, or all between two times, from every revision and the audio."""

    op: Literal["redact"] = "redact"
    start: _Seconds | None = Field(None, exclude_if=lambda time: time is None)
    end: _Seconds | None = Field(None, exclude_if=lambda time: time is None)
    find: Annotated[_Phrase, AfterValidator(_with_word)] | None = Field(
        None, exclude_if=lambda text: text is None
    )

    @property
    def times(self) -> tuple[float, float]:
        return self.start or 0, self.end or 0

    @model_validator(mode="after")
    def _has_one_target(self) -> Self:
        if (self.start is None, self.end is None) != (bool(self.find),) * 2:
            raise ValueError("give either find, or start and end")
        if not self.find and self.times[1] <= self.times[0]:
            raise ValueError("end must be after start")
        return self


class Revert(_Strict):
    """Restore the text and the speakers of an earlier revision. Redactions are not undone."""

    op: Literal["revert"] = "revert"
    revision: _RevisionNumber


Edit = Replace | SetText | SetSpeaker | RenameSpeaker | Split | Join | Retime | Insert | Redact | Revert


def as_logged(edit: Edit) -> dict[str, JsonValue]:
    """Return an edit as the log of revisions shows it, which never holds the phrase of a redaction."""
    return edit.model_dump() | ({"find": "[REDACTED]"} if isinstance(edit, Redact) and edit.find else {})


class EditRequest(_Strict):
    revision: _RevisionNumber
    edits: Annotated[
        list[Annotated[Edit, Field(discriminator="op")]], Field(min_length=1, max_length=MAX_EDITS)
    ]


@dataclass(frozen=True)
class NewRevision:
    revision: int


@dataclass(frozen=True)
class Revision:
    """A revision is one list of edits, which were applied together."""

    revision: int
    key: str | None  # The id of the key that sent the edits, or the person. STENOPOOL_API_KEY has no id.
    created_at: datetime
    edits: list[dict[str, JsonValue]]
    changed_segments: int


@dataclass(frozen=True)
class RevisionList:
    data: list[Revision]
    next_cursor: str | None


@dataclass(frozen=True)
class SegmentList:
    """A page of one revision's segments. A segment that an edit has removed has an empty text."""

    data: list[Segment]
    next_cursor: str | None
    revision: int
    # These two fields cover the whole transcript, and are set only on the last page.
    speakers: list[Speaker] | None = None
    redactions: list[Redaction] | None = None
