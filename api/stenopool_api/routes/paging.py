"""This module holds the parameters and the paging that the lists share."""

from collections.abc import Sequence
from typing import Annotated, Protocol, TypeVar

from fastapi import Query

from stenopool.ids import id_pattern
from stenopool.parsing.times import Moment

MAX_PAGE = 500

Limit = Annotated[int, Query(ge=1, le=MAX_PAGE)]
AnyJobId = Annotated[str | None, Query(pattern=id_pattern("job"))]
AnyBatchId = Annotated[str | None, Query(pattern=id_pattern("batch"))]
CreatedAfter = Annotated[Moment | None, Query(description="Only jobs submitted at this time or later.")]
CreatedBefore = Annotated[Moment | None, Query(description="Only jobs submitted before this time.")]


class _Identified(Protocol):
    @property
    def id(self) -> str: ...


T = TypeVar("T", bound=_Identified)


def paged(found: Sequence[T], limit: int) -> tuple[list[T], str | None]:
    """Return a page and its next cursor, from a result that was asked for one more than the limit."""
    return list(found[:limit]), found[limit - 1].id if len(found) > limit else None
