"""This package defines what a search finds, in the same way for a ledger and for saved transcripts."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Hit:
    """A hit is a segment that matches every term of the query. A phrase may run on into the next one."""

    job_id: str | None  # None if a saved transcript has no `job_id`.
    name: str | None
    segment_id: int
    start: float
    end: float
    speaker: str | None
    text: str


@dataclass(frozen=True)
class HitList:
    """A page of hits. A search has a time limit, so even a short or empty page may have a cursor."""

    data: list[Hit]
    next_cursor: str | None
    complete: bool = True  # False while some transcripts wait to be indexed.
