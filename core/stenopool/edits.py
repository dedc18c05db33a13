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
    """This replaces a word or a phrase everywhere. It is found as whole words, in any case."""

    op: Literal["replace"] = "replace"
    find: Annotated[_Phrase, AfterValidator(_with_word)]
    with_: Annotated[_Phrase, Field(alias="with")]


class SetText(_Strict):
    """This gives a segment a new text. An empty one removes the segment."""

    op: Literal["set_text"] = "set_text"
    segment: _SegmentId
    text: Annotated[str, Field(max_length=MAX_SEGMENT_CHARACTERS), AfterValidator(one_line)]


class SetSpeaker(_Strict):
    """This gives a segment to another speaker, who may be new."""

    op: Literal["set_speaker"] = "set_speaker"
    segment: _SegmentId
    speaker: _Name


class RenameSpeaker(_Strict):
    """This renames a speaker. With a name that is in use, it merges the two."""

    op: Literal["rename_speaker"] = "rename_speaker"
    speaker: _Name
    name: _Name


class Redact(_Strict):
    """This erases the words between two times from every revision and from the audio, for good."""

    op: Literal["redact"] = "redact"
    start: _Seconds
    end: _Seconds

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.end <= self.start:
            raise ValueError("end must be after start")
        return self


class Revert(_Strict):
    """This restores the text and the speakers of an earlier revision. What was redacted stays so."""

    op: Literal["revert"] = "revert"
    revision: _RevisionNumber


Edit = Replace | SetText | SetSpeaker | RenameSpeaker | Redact | Revert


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
    key: str | None  # This is the id of the key that sent them. STENOPOOL_API_KEY has none.
    created_at: datetime
    edits: list[dict[str, JsonValue]]
    changed_segments: int


@dataclass(frozen=True)
class RevisionList:
    data: list[Revision]
    next_cursor: str | None


@dataclass(frozen=True)
class SegmentList:
    """This is a page of one revision's segments. One that an edit has removed has no text."""

    data: list[Segment]
    next_cursor: str | None
    revision: int
    # These are the whole transcript's, and come with the last page.
    speakers: list[Speaker] | None = None
    redactions: list[Redaction] | None = None
