"""This module has the routes that read, cancel, retry and delete jobs."""

from contextlib import suppress
from functools import partial
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Depends, Query, Response
from pydantic import Field

from stenopool.edits import MAX_NUMBER
from stenopool.errors import Unavailable
from stenopool.exporter import Exporter
from stenopool.formats import FORMATS, FormatName, Style, check_subtitles
from stenopool.formats.cue_rules import ViolationList
from stenopool.formats.translation import translated
from stenopool.ids import check_id, id_pattern
from stenopool.job import MAX_IDS, AttemptList, CauseList, Job, JobList, JobState
from stenopool.ledger.queries.job_list import JobFilter
from stenopool.storage import delete_job_objects
from stenopool.transcript import Transcript
from stenopool_api.auth.admission import PolicyDep
from stenopool_api.auth.identity import CallerDep
from stenopool_api.backend import BackendDep
from stenopool_api.routes.paging import AnyBatchId, CreatedAfter, CreatedBefore, Limit
from stenopool_api.streaming.chunked import chunked_response

router = APIRouter(tags=["jobs"])

_MEDIA_TYPES = {entry.media_type.partition(";")[0] for entry in FORMATS.values()} - {"application/json"}
_RENDERINGS = {media_type: {"schema": {"type": "string"}} for media_type in sorted(_MEDIA_TYPES)}


async def own_job(backend: BackendDep, caller: CallerDep, job_id: str) -> str:
    """Return the id if the caller may see this job, and raise NotFound otherwise."""
    check_id("job", job_id)
    if caller.scope:
        await to_thread.run_sync(backend.ledger.job_queries.check_owner, job_id, caller.scope)
    return job_id


JobId = Annotated[str, Depends(own_job)]
_Id = Annotated[str, Field(pattern=id_pattern("job"))]
_CURSOR = id_pattern("job").removesuffix("$") + r"(\.[0-9]{1,17})?$"
_Text = Annotated[str | None, Field(max_length=1024)]


class TranscriptQuery(Style, frozen=True):
    format: FormatName = "json"
    revision: int | None = Field(None, ge=0, description="0 is unedited. Unset: the latest.")
    language: str | None = Field(None, max_length=64, description="Give the translation into this language.")


@router.get("/jobs")
def list_jobs(
    backend: BackendDep,
    caller: CallerDep,
    limit: Limit = 50,
    cursor: Annotated[str | None, Query(pattern=_CURSOR)] = None,
    state: JobState | None = None,
    batch: AnyBatchId = None,
    name: Annotated[_Text, Query(description="A part of the name or its folders, in any case.")] = None,
    error: Annotated[_Text, Query(description="Only jobs that failed with this code.")] = None,
    ids: Annotated[tuple[_Id, ...], Query(alias="id", max_length=MAX_IDS, description="Job ids.")] = (),
    created_after: CreatedAfter = None,
    created_before: CreatedBefore = None,
) -> JobList:
    """List the jobs, newest first."""
    job_filter = JobFilter(caller.scope, state, batch, error, name, ids, created_after, created_before)
    found = backend.ledger.job_queries.page(limit + 1, cursor, job_filter)
    return JobList(found[:limit], job_filter.cursor_after(found[limit - 1]) if found[limit:] else None)


@router.get("/failures")
def list_failures(backend: BackendDep, caller: CallerDep, batch: AnyBatchId = None) -> CauseList:
    """Count the failed jobs by their error's code."""
    return CauseList(backend.ledger.job_queries.causes(caller.scope, batch))


@router.get("/jobs/{job_id}")
def read_job(backend: BackendDep, job_id: JobId) -> Job:
    return backend.ledger.job_queries.job(job_id)


@router.get("/jobs/{job_id}/transcript", response_model=Transcript, responses={200: {"content": _RENDERINGS}})
def read_transcript(
    backend: BackendDep, job_id: JobId, query: Annotated[TranscriptQuery, Query()]
) -> Response:
    """Get the transcript. An unfinished job gives its segments so far, with `Stenopool-Partial: true`."""
    query.check([query.format])
    stream = translated(backend.ledger.job_queries.transcript_stream(job_id, query.revision), query.language)
    chosen = FORMATS[query.format]
    headers = {"Stenopool-Partial": str(stream.head.partial).lower(), "X-Content-Type-Options": "nosniff"}
    headers["Stenopool-Revision"] = str(stream.head.revision)
    return chunked_response(chosen.chunks(stream, query), chosen.media_type, headers)


class _CheckQuery(Style, frozen=True):
    revision: int | None = Field(None, ge=0, le=MAX_NUMBER, description="Unset: the latest.")
    language: str | None = Field(None, max_length=64, description="Check the translation into this language.")


@router.get("/jobs/{job_id}/check")
def check_job(backend: BackendDep, job_id: JobId, query: Annotated[_CheckQuery, Query()]) -> ViolationList:
    """List the subtitles that still break a rule of this layout, with their numbers in the SRT file."""
    query.check(["srt"])
    stream = backend.ledger.job_queries.transcript_stream(job_id, query.revision)
    return ViolationList(list(check_subtitles(translated(stream, query.language), query)))


@router.get("/jobs/{job_id}/attempts")
def list_attempts(backend: BackendDep, job_id: JobId, limit: Limit = 50) -> AttemptList:
    """List the latest attempts at the job's steps that ended without a result, with worker and cause."""
    return AttemptList(backend.ledger.job_queries.attempts(job_id, limit))


@router.post("/jobs/{job_id}/cancel")
def cancel_job(backend: BackendDep, job_id: JobId) -> Job:
    """Stop the job, and keep what is published."""
    backend.ledger.jobs.cancel(job_id)
    return backend.ledger.job_queries.job(job_id)


async def _check_queue_limit(policy: PolicyDep, job_id: JobId) -> None:
    await policy.check_queue_limit()


@router.post("/jobs/{job_id}/retry", dependencies=[Depends(_check_queue_limit)])
def retry_job(backend: BackendDep, job_id: JobId) -> Job:
    """Resume a failed or cancelled job. Finished windows are kept, and a failed export is only redone."""
    backend.ledger.jobs.retry(job_id)
    return backend.ledger.job_queries.job(job_id)


@router.delete("/jobs/{job_id}", status_code=204)
def delete_job(backend: BackendDep, job_id: JobId) -> None:
    """Remove the job, its transcript, its upload and its working audio. An s3:// source is never touched."""
    Exporter(backend.ledger, backend.storage).export_redactions(
        backend.ledger.exports.behind_redactions(job_id)
    )
    delete_objects = partial(delete_job_objects, backend.storage, job_id)
    backend.write_check.delete(partial(backend.ledger.jobs.delete, job_id), delete_objects)
    with suppress(Unavailable):  # The job is gone, so the sweep for orphans will remove its objects.
        backend.ledger.database.drop_deleted_data()
        delete_objects()
