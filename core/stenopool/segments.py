"""This module defines the parts of a transcript. All times are seconds on the media's own clock."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from math import exp
from statistics import fmean
from typing import Annotated

from pydantic import Field, JsonValue, computed_field

from stenopool.insights import Insights, Translation
from stenopool.models.languages import UNSPACED

MAX_SENTENCE_SECONDS = 12.0  # A longer sentence becomes several segments.
_TURN_PAUSE_SECONDS = 0.5
_CLOSERS = r"""[\s"'”’»)\]」』）]*$"""
_SENTENCE_END = re.compile(r"[.!?…。！？؟।։።]" + _CLOSERS)
_CLAUSE_END = re.compile(r"[,;:，、；：،]" + _CLOSERS)
_NUMBER_OR_INITIAL = re.compile(r"(?<![\w'’])(\d{1,3}|[^\W\d])\.$")


@dataclass(frozen=True, slots=True)
class Word:
    """A word keeps its punctuation and the space before it, so a segment's words join to its text."""

    word: str
    start: float
    end: float
    probability: float
    # Copied from the segment.
    speaker: Annotated[str | None, Field(exclude_if=lambda name: name is None)] = None
    # An edit has changed the word's times, and the sound that it stands for lies between these.
    heard: Annotated[tuple[float, float] | None, Field(exclude_if=lambda span: span is None)] = None

    @property
    def sound(self) -> tuple[float, float]:
        return self.heard or (self.start, self.end)


@dataclass(frozen=True, slots=True)
class Segment:
    """A segment is a sentence or a phrase. Ids count from 1, so the last id read is the session's cursor."""

    id: int
    start: float
    end: float
    text: str
    language: str
    channel: int | None
    words: list[Word]
    tokens: list[int]  # Redacted and respelled words have no tokens, nor has an edited segment.
    # These are Whisper's scores for the segment's window. An engine that has no such scores gives None.
    avg_logprob: float | None
    no_speech_prob: float | None
    compression_ratio: float | None
    temperature: float | None
    speaker: str | None = None
    model: str | None = None  # The model that wrote the segment, which need not be the whole job's.

    @computed_field  # type: ignore[prop-decorator]
    @property
    def confidence(self) -> float | None:
        """The mean probability of the words or, in a segment without words, that of its window's tokens."""
        if self.words:
            return round(fmean(word.probability for word in self.words), 4)
        return None if self.avg_logprob is None else round(exp(min(self.avg_logprob, 0)), 4)


@dataclass(frozen=True, slots=True)
class Notice:
    """A notice is one of a job's warnings. It says where the transcript may be wrong, and why."""

    code: str
    message: str
    start: float
    end: float


@dataclass(frozen=True, slots=True)
class Redaction:
    """A redaction says where sound was removed. Its kind is `redact`'s, `term`, `edit` or `withheld`."""

    kind: str
    start: float
    end: float


@dataclass(frozen=True)
class Track:
    """A track is one of a recording's audio streams. The option `track` takes its number or its language."""

    number: int
    language: str | None
    title: str | None
    transcribed: bool


@dataclass(frozen=True)
class Speaker:
    """A speaker is named by a letter, a voice sample or a channel. Two speakers' turns may overlap."""

    name: str
    talk_seconds: float
    turns: list[tuple[float, float]]
    words_per_minute: float = 0  # Of the speaker's own talk. In a script without spaces, characters count.
    longest_turn_seconds: float = 0
    interruptions: int = 0  # The times that the speaker took the floor from someone who was speaking.

    @classmethod
    def of(cls, name: str, spans: Iterable[tuple[float, float]]) -> "Speaker":
        """Make the turns from times of speech, in any order. A brief pause does not end a turn."""
        turns: list[tuple[float, float]] = []
        for start, end in sorted(spans):
            joins = turns and start - turns[-1][1] < _TURN_PAUSE_SECONDS
            turns.append((turns[-1][0], max(turns.pop()[1], end)) if joins else (start, end))
        return cls(name, round(sum(end - start for start, end in turns), 3), turns)


@dataclass(frozen=True)
class TranscriptData:
    """A transcript's fields, which are all that a format needs. `Transcript` adds `render`."""

    text: str
    language: str | None
    duration: float
    segments: list[Segment]
    warnings: list[Notice]
    partial: bool = False
    model: str | None = None  # The model that transcribed the recording, never `auto`.
    name: str | None = None  # The recording's name.
    speakers: list[Speaker] = field(default_factory=list)  # In the order of their first words.
    revision: int = 0  # The number of edit requests applied. 0 is the transcript as first published.
    redactions: list[Redaction] = field(default_factory=list)
    job_id: str | None = None
    source: str | None = None  # The recording's URL or local path, or None for an upload.
    metadata: dict[str, JsonValue] = field(default_factory=dict)
    languages: dict[str, float] = field(default_factory=dict)  # The seconds of each, the commonest first.
    silence_seconds: float = 0  # Nobody speaks for this long in all.
    overlap_seconds: float = 0  # Several speakers or channels speak at once for this long.
    keep_cues: bool = False  # Each segment is one subtitle, as in the script that it came from.
    insights: Insights | None = None
    translations: dict[str, Translation] = field(default_factory=dict)  # By language.


def label_of(segment: Segment) -> str | None:
    """Return the label to show for a segment: its speaker, or else its channel."""
    return segment.speaker or (None if segment.channel is None else f"Channel {segment.channel}")


def ends_sentence(text: str) -> bool:
    """Say whether the text ends with a sentence's mark. The full stop of an abbreviation counts too."""
    return bool(_SENTENCE_END.search(text))


def may_be_inner_stop(word: str, following: str) -> bool:
    """Say whether a full stop has the shape of one inside a sentence, as in "3. Oktober" or "approx. 5"."""
    start = following.lstrip()[:1]
    return word.endswith(".") and bool(start.islower() or start.isdigit() or _NUMBER_OR_INITIAL.search(word))


def ends_clause(text: str) -> bool:
    return bool(_CLAUSE_END.search(text))


def space_between(left: Segment, right: Segment) -> str:
    """Return what separates two segments. The text counts too, since translated Chinese needs spaces."""
    unspaced = left.language in UNSPACED and right.language in UNSPACED
    return "" if unspaced and not (left.text[-1:] + right.text[:1]).isascii() else " "


def spaced_texts(segments: Sequence[Segment]) -> list[str]:
    rest = (space_between(left, right) + right.text for left, right in pairwise(segments))
    return [segments[0].text, *rest] if segments else []


def joined_text(segments: Iterable[Segment]) -> str:
    return "".join(spaced_texts(list(segments)))


def as_one_segment(segments: Sequence[Segment]) -> Segment:
    words = list(segments[0].words)
    for left, right in pairwise(segments):
        words += [replace(word, word=space_between(left, right) + word.word) for word in right.words[:1]]
        words += right.words[1:]
    weights = [len(segment.tokens) or 1 for segment in segments]
    mean = partial(fmean, weights=weights)
    return replace(
        segments[0],
        end=segments[-1].end,
        text=joined_text(segments),
        words=words,
        tokens=[token for segment in segments for token in segment.tokens],
        avg_logprob=_combined(mean, [segment.avg_logprob for segment in segments]),
        no_speech_prob=_combined(mean, [segment.no_speech_prob for segment in segments]),
        compression_ratio=_combined(max, [segment.compression_ratio for segment in segments]),
        temperature=_combined(max, [segment.temperature for segment in segments]),
    )


def _combined(combine: Callable[[list[float]], float], scores: list[float | None]) -> float | None:
    known = [score for score in scores if score is not None]
    return combine(known) if len(known) == len(scores) else None
