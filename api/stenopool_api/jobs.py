"""Reading and steering jobs."""

import re
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from pydantic import Field

from stenopool.errors import Unavailable
from stenopool.formats import FORMATS, FormatName, Style
from stenopool.job import JOB_ID_PATTERN, MAX_IDS, AttemptList, Job, JobList, JobState, Role
from stenopool.ledger.jobs import no_such_job
from stenopool.storage import delete_job_objects
from stenopool.transcript import Transcript
from stenopool_api.backend import Backend, TheBackend

router = APIRouter(prefix="/jobs", tags=["jobs"])

MAX_PAGE = 500
_MEDIA_TYPES = {entry.media_type.partition(";")[0] for entry in FORMATS.values()} - {"application/json"}


async def _well_formed(job_id: str) -> str:
    if not re.fullmatch(JOB_ID_PATTERN, job_id):
        raise no_such_job(job_id[:100])
    return job_id


JobId = Annotated[str, Depends(_well_formed)]
_Id = Annotated[str, Field(pattern=JOB_ID_PATTERN)]
_Limit = Annotated[int, Query(ge=1, le=MAX_PAGE)]


class TranscriptQuery(Style, frozen=True):
    format: FormatName = "json"


@router.get("")
def list_jobs(
    backend: TheBackend,
    limit: _Limit = 50,
    cursor: Annotated[str | None, Query(pattern=JOB_ID_PATTERN)] = None,
    state: JobState | None = None,
    ids: Annotated[
        tuple[_Id, ...], Query(alias="id", max_length=MAX_IDS, description="Only these jobs.")
    ] = (),
) -> JobList:
    """Newest first."""
    found = backend.ledger.views.page(limit + 1, cursor, state, ids)
    return JobList(found[:limit], found[limit - 1].id if len(found) > limit else None)


@router.get("/{job_id}")
def read_job(backend: TheBackend, job_id: JobId) -> Job:
    return backend.ledger.views.job(job_id)


@router.get(
    "/{job_id}/transcript",
    response_model=Transcript,
    responses={
        200: {"content": {media_type: {"schema": {"type": "string"}} for media_type in sorted(_MEDIA_TYPES)}}
    },
)
def read_transcript(
    backend: TheBackend, job_id: JobId, query: Annotated[TranscriptQuery, Query()]
) -> Response:
    """Until the job has succeeded this is what is published so far, with `Stenopool-Partial: true`."""
    query.check([query.format])
    transcript, chosen = backend.ledger.views.transcript(job_id), FORMATS[query.format]
    headers = {"Stenopool-Partial": str(transcript.partial).lower(), "X-Content-Type-Options": "nosniff"}
    return Response(chosen.render(transcript, query), media_type=chosen.media_type, headers=headers)


@router.get("/{job_id}/attempts")
def list_attempts(backend: TheBackend, job_id: JobId, limit: _Limit = 50) -> AttemptList:
    """The latest claims on the job's steps that ended without a result, with worker and cause."""
    return AttemptList(backend.ledger.views.attempts(job_id, limit))


@router.post("/{job_id}/cancel")
def cancel_job(backend: TheBackend, job_id: JobId) -> Job:
    """Stop the job, and keep what is published."""
    backend.ledger.jobs.cancel(job_id)
    return _ticketed(backend, job_id, "deliver")


@router.post("/{job_id}/retry")
def retry_job(backend: TheBackend, job_id: JobId) -> Job:
    """Continue a failed or cancelled job from the windows that are done."""
    backend.ledger.jobs.retry(job_id)
    return _ticketed(backend, job_id, "prepare")


@router.delete("/{job_id}", status_code=204)
def delete_job(backend: TheBackend, job_id: JobId) -> None:
    """Remove the job, its transcript, its upload and its working audio. An s3:// source is never touched."""
    backend.ledger.jobs.delete(job_id)
    with suppress(Unavailable):  # The job is gone, so the search for orphans will remove them.
        delete_job_objects(backend.storage, job_id)


def _ticketed(backend: Backend, job_id: str, role: Role) -> Job:
    job = backend.ledger.views.job(job_id)
    backend.tickets.send(role, job.model)
    return job
