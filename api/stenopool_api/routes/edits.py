"""This module has the routes that edit a transcript, read its revisions, and export it again."""

from typing import Annotated, Any, get_args

from anyio import to_thread
from fastapi import APIRouter, Query, Request

from stenopool.edits import MAX_EDITS, MAX_NUMBER, Edit, EditRequest, NewRevision, RevisionList, SegmentList
from stenopool.job import Job
from stenopool.parsing.fields import parsed
from stenopool_api.auth.identity import CallerDep
from stenopool_api.backend import BackendDep
from stenopool_api.parsing.json_body import read_json
from stenopool_api.routes.jobs import JobId
from stenopool_api.routes.paging import Limit

router = APIRouter(prefix="/jobs/{job_id}", tags=["edits"])

MAX_BODY_BYTES = 2**20

_Cursor = Annotated[int, Query(ge=0, le=MAX_NUMBER)]
_Revision = Annotated[int | None, Query(ge=0, le=MAX_NUMBER)]
_EDITS = {"anyOf": [edit.model_json_schema() for edit in get_args(Edit)]}
_BODY: dict[str, Any] = {
    "type": "object",
    "required": ["revision", "edits"],
    "additionalProperties": False,
    "properties": {
        "revision": {"type": "integer", "minimum": 0, "description": "The revision that is being edited."},
        "edits": {"type": "array", "items": _EDITS, "minItems": 1, "maxItems": MAX_EDITS},
    },
}


@router.post(
    "/edits",
    openapi_extra={"requestBody": {"required": True, "content": {"application/json": {"schema": _BODY}}}},
)
async def edit_transcript(
    backend: BackendDep, caller: CallerDep, job_id: JobId, request: Request
) -> NewRevision:
    """Apply the edits atomically as one new revision. The reply is 409 unless `revision` is the latest."""
    given = parsed(EditRequest, await read_json(request, MAX_BODY_BYTES), "invalid_edit")
    author = caller.actor if caller.tenants else caller.key_id
    append = backend.ledger.edits.append
    return NewRevision(await to_thread.run_sync(append, job_id, given.revision, given.edits, author))


@router.get("/revisions")
def list_revisions(
    backend: BackendDep, job_id: JobId, limit: Limit = 50, cursor: _Cursor = 0
) -> RevisionList:
    """List the revisions that edits have made, oldest first, each with its edits, key and time."""
    found = backend.ledger.edits.page(job_id, limit + 1, cursor)
    return RevisionList(found[:limit], str(found[limit - 1].revision) if len(found) > limit else None)


@router.get("/segments")
def list_segments(
    backend: BackendDep,
    job_id: JobId,
    revision: _Revision = None,
    since: _Revision = None,
    limit: Limit = 50,
    cursor: _Cursor = 0,
) -> SegmentList:
    """List a revision's segments or, with `since`, only those that may have changed after that revision.

    `revision` defaults to the latest. For consistent pages, repeat the `revision` of the first page.
    """
    return backend.ledger.job_queries.segments(job_id, revision, since, cursor, limit)


@router.post("/export", status_code=202)
def export_job(backend: BackendDep, job_id: JobId) -> Job:
    """Export the latest revision to the job's `output`. `exported_revision` shows when that is done."""
    backend.ledger.edits.export_again(job_id)
    return backend.ledger.job_queries.job(job_id)
