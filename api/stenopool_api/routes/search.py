"""This module has the route that searches a tenant's transcripts."""

from typing import Annotated

from fastapi import APIRouter, Query

from stenopool.ids import id_pattern
from stenopool.ledger.queries.job_list import JobFilter
from stenopool.ledger.search.searching import Position
from stenopool.search import HitList
from stenopool.search.query import MAX_QUERY_CHARACTERS, parse_query
from stenopool_api.auth.identity import CallerDep
from stenopool_api.backend import BackendDep
from stenopool_api.routes.paging import AnyBatchId, CreatedAfter, CreatedBefore, Limit

router = APIRouter(tags=["search"])

# A search first indexes what the workers have not reached, so that a fresh transcript or edit is found.
_CATCH_UP_SECONDS = 0.5
_CURSOR = id_pattern("job").removesuffix("$") + r"\.[0-9]{1,9}$"


@router.get("/search")
def search(
    backend: BackendDep,
    caller: CallerDep,
    q: Annotated[
        str,
        Query(max_length=MAX_QUERY_CHARACTERS, description='Words, "phrases", prefixes* and -exclusions.'),
    ],
    limit: Limit = 50,
    cursor: Annotated[str | None, Query(pattern=_CURSOR)] = None,
    batch: AnyBatchId = None,
    speaker: Annotated[str | None, Query(max_length=256, description="A whole name, in any case.")] = None,
    created_after: CreatedAfter = None,
    created_before: CreatedBefore = None,
) -> HitList:
    """Find the segments that have all of the words and phrases, in the newest jobs first."""
    query, ledger = parse_query(q, speaker), backend.ledger
    job_filter = JobFilter(
        caller.scope, listed_in=batch, created_after=created_after, created_before=created_before
    )
    job_id, _, segment_id = (cursor or "").partition(".")
    complete = ledger.indexing.catch_up(_CATCH_UP_SECONDS, caller.scope, waits=True)
    position = Position(job_id, int(segment_id)) if cursor else None
    page = ledger.searching.page(query, job_filter, limit, position)
    return HitList(page.hits, "{}.{}".format(*page.next_position) if page.next_position else None, complete)
