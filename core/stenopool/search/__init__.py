"""This package defines what a search finds, in the same way for a ledger and for saved transcripts."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Hit:
    """A hit is a segment in which every word and phrase of the query begins."""

    job_id: str | None  # A transcript that release 0.1.0 saved has none.
    name: str | None
    segment_id: int
    start: float
    end: float
    speaker: str | None
    text: str


@dataclass(frozen=True)
class HitList:
    """A page may be short or empty and still have a cursor, since a request is given little time."""

    data: list[Hit]
    next_cursor: str | None
    complete: bool = True  # It is False while some transcripts wait to be indexed.
