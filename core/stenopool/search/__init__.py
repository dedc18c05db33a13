"""This package defines what a search finds, in the same way for a ledger and for saved transcripts."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from pydantic_core import to_json


@dataclass(frozen=True)
class Hit:
    """A hit is a segment that has every term of the query, or that has them together with the next one."""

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


@dataclass(frozen=True)
class Count:
    value: str | None  # None stands for the recordings that have no speaker or no such key.
    recordings: int


@dataclass(frozen=True)
class Counts:
    """These are the numbers of recordings with a hit. With a cursor, the next page's are to be added."""

    data: list[Count]
    recordings: int
    next_cursor: str | None
    complete: bool = True

    @classmethod
    def of(
        cls, values: Mapping[str | None, int], recordings: int, cursor: str | None, complete: bool
    ) -> Self:
        in_order = sorted(values.items(), key=lambda pair: (pair[0] is None, pair[0]))
        return cls([Count(*pair) for pair in in_order], recordings, cursor, complete)

    @classmethod
    def sum(cls, pages: Iterable["Counts"]) -> Self:
        values, every = Counter[str | None](), list(pages)
        for page in every:
            values.update({count.value: count.recordings for count in page.data})
        return cls.of(
            values, sum(page.recordings for page in every), None, all(page.complete for page in every)
        )


def as_filter_text(value: object) -> str:
    """Return a metadata value as a filter names it: a text as it is, and anything else as JSON."""
    return value if isinstance(value, str) else to_json(value).decode()
