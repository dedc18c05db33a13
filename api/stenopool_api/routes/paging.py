"""This module holds the parameters and the paging that the lists share."""

from typing import Annotated, TypeVar

from fastapi import Query

from stenopool.batch import Batch
from stenopool.ids import id_pattern
from stenopool.library import EnrolledSpeaker
from stenopool.parsing.times import Moment
from stenopool.watch import Watch
from stenopool.webhook import Webhook

MAX_PAGE = 500

Limit = Annotated[int, Query(ge=1, le=MAX_PAGE)]
AnyJobId = Annotated[str | None, Query(pattern=id_pattern("job"))]
AnyBatchId = Annotated[str | None, Query(pattern=id_pattern("batch"))]
CreatedAfter = Annotated[Moment | None, Query(description="Only jobs submitted at this time or later.")]
CreatedBefore = Annotated[Moment | None, Query(description="Only jobs submitted before this time.")]
T = TypeVar("T", Batch, EnrolledSpeaker, Watch, Webhook)


def paged(found: list[T], limit: int) -> tuple[list[T], str | None]:
    """Return a page and the next cursor. `found` comes from a query for `limit + 1` rows."""
    return found[:limit], found[limit - 1].id if len(found) > limit else None
