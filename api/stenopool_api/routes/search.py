"""This module has the routes that search a tenant's transcripts."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request

from stenopool.ids import id_pattern
from stenopool.ledger.queries.job_list import JobFilter
from stenopool.ledger.search.searching import Position
from stenopool.search import Counts, HitList
from stenopool.search.query import MAX_QUERY_CHARACTERS, parse_query
from stenopool.search.query import Query as SearchQuery
from stenopool_api.auth.identity import CallerDep
from stenopool_api.backend import BackendDep
from stenopool_api.routes.paging import AnyBatchId, CreatedAfter, CreatedBefore, Limit

router = APIRouter(tags=["search"])

# A search first indexes what the workers have not reached, so that a fresh transcript or edit is found.
_CATCH_UP_SECONDS = 0.5
_CURSOR = id_pattern("job").removesuffix("$") + r"\.[0-9]{1,9}$"


@dataclass(frozen=True)
class _Search:
    query: SearchQuery
    job_filter: JobFilter
    position: Position | None
    is_complete: bool


def _search(
    backend: BackendDep,
    caller: CallerDep,
    request: Request,
    q: Annotated[
        str,
        Query(
            max_length=MAX_QUERY_CHARACTERS, description='Words, "phrases", prefixes*, OR and -exclusions.'
        ),
    ],
    cursor: Annotated[str | None, Query(pattern=_CURSOR)] = None,
    batch: AnyBatchId = None,
    speaker: Annotated[str | None, Query(max_length=256, description="A whole name, in any case.")] = None,
    language: Annotated[str | None, Query(max_length=64, description="The segment's language.")] = None,
    created_after: CreatedAfter = None,
    created_before: CreatedBefore = None,
) -> _Search:
    pairs = request.query_params.multi_items()
    metadata = [
        (name.removeprefix("metadata."), value) for name, value in pairs if name.startswith("metadata.")
    ]
    query = parse_query(q, speaker, language, metadata)
    job_filter = JobFilter(
        caller.scope, listed_in=batch, created_after=created_after, created_before=created_before
    )
    job_id, _, segment_id = (cursor or "").partition(".")
    is_complete = backend.ledger.indexing.catch_up(_CATCH_UP_SECONDS, caller.scope, waits=True)
    return _Search(query, job_filter, Position(job_id, int(segment_id)) if cursor else None, is_complete)


_SearchDep = Annotated[_Search, Depends(_search)]


@router.get("/search")
def search(backend: BackendDep, wanted: _SearchDep, limit: Limit = 50) -> HitList:
    """Find the segments that have all of the words, newest job first. `metadata.KEY=VALUE` filters too."""
    page = backend.ledger.searching.page(wanted.query, wanted.job_filter, limit, wanted.position)
    return HitList(page.hits, _cursor(page.next_position), wanted.is_complete)


@router.get("/search/counts")
def count_recordings(
    backend: BackendDep,
    wanted: _SearchDep,
    by: Annotated[str, Query(pattern=r"^(day|speaker|metadata\..+)$", max_length=256)] = "day",
) -> Counts:
    """Count the recordings that a search finds, by the UTC day of their job, a speaker or a metadata key."""
    page = backend.ledger.searching.counts(wanted.query, wanted.job_filter, by, wanted.position)
    return Counts.of(page.values, page.recordings, _cursor(page.next_position), wanted.is_complete)


def _cursor(position: Position | None) -> str | None:
    return position and "{}.{}".format(*position)
