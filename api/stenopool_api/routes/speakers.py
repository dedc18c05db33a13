"""This module has the routes of the speaker library."""

from contextlib import nullcontext
from functools import partial
from typing import Annotated, Any

import anyio
from anyio import to_thread
from fastapi import APIRouter, Depends, Query, Request, Response

from stenopool.errors import Conflict, StenopoolError
from stenopool.ids import check_id, id_pattern
from stenopool.library import EnrolledSpeaker, EnrolledSpeakerList, Enrolment
from stenopool.parsing.fields import parsed
from stenopool.parsing.speakers import MAX_SAMPLE_CHARACTERS
from stenopool.pipeline.enrolment import VoiceSource, excerpts_of
from stenopool_api.auth.admission import AdmissionPolicy, PolicyDep
from stenopool_api.auth.identity import CallerDep
from stenopool_api.backend import BackendDep
from stenopool_api.parsing.json_body import FILE, check_body_bytes, read_json
from stenopool_api.parsing.multipart import MultipartForm
from stenopool_api.routes.paging import Limit, paged
from stenopool_api.uploads import IdempotencyKey, is_form

router = APIRouter(prefix="/speakers", tags=["speakers"])

WAIT_SECONDS, _POLL_SECONDS = 20, 0.1

_JSON = Enrolment.model_json_schema()
_FORM = _JSON | {"properties": _JSON["properties"] | {"samples": {"type": "array", "items": FILE}}}
_CONTENT = {"application/json": {"schema": _JSON}, "multipart/form-data": {"schema": _FORM}}


def _own_speaker(backend: BackendDep, caller: CallerDep, speaker_id: str) -> EnrolledSpeaker:
    return backend.ledger.library.speaker(check_id("speaker", speaker_id), caller.scope)


_Own = Annotated[EnrolledSpeaker, Depends(_own_speaker)]


@router.post("", status_code=201, openapi_extra={"requestBody": {"required": True, "content": _CONTENT}})
async def enrol_speaker(
    policy: PolicyDep, request: Request, response: Response, idempotency_key: IdempotencyKey = None
) -> EnrolledSpeaker:
    """Enrol a voice. If no worker has done so within 20 seconds, the reply is 202 and it is `pending`."""
    given = parsed(Enrolment, await (_form_fields(request) if is_form(request) else read_json(request)))
    library = policy.backend.ledger.library
    tenant, source = await to_thread.run_sync(_tenant_and_source, policy, given)
    speaker_id = await to_thread.run_sync(
        library.request, tenant, given.name, source, idempotency_key or None
    )
    deadline = anyio.current_time() + WAIT_SECONDS
    while (speaker := await to_thread.run_sync(library.speaker, speaker_id)).state == "pending":
        if anyio.current_time() >= deadline:
            response.status_code = 202
            break
        await anyio.sleep(_POLL_SECONDS)
    if speaker.name != given.name:
        raise Conflict("idempotency_key_reused", "This Idempotency-Key came with another request before.")
    if speaker.error:
        await to_thread.run_sync(library.delete, speaker_id)
        raise StenopoolError(speaker.error.code, speaker.error.message, "job" if given.job else "samples")
    response.headers["Location"] = f"/v1/speakers/{speaker_id}"
    return speaker


@router.get("")
def list_speakers(
    backend: BackendDep,
    caller: CallerDep,
    limit: Limit = 50,
    cursor: Annotated[str | None, Query(pattern=id_pattern("speaker"))] = None,
) -> EnrolledSpeakerList:
    """List the enrolled speakers, newest first."""
    return EnrolledSpeakerList(*paged(backend.ledger.library.page(limit + 1, cursor, caller.scope), limit))


@router.get("/{speaker_id}")
async def read_speaker(speaker: _Own) -> EnrolledSpeaker:
    return speaker


@router.delete("/{speaker_id}", status_code=204)
def delete_speaker(backend: BackendDep, speaker: _Own) -> None:
    """Erase the speaker's embedding. Transcripts keep the names that they were given."""
    backend.ledger.library.delete(speaker.id)


async def _form_fields(request: Request) -> dict[str, Any]:
    form = MultipartForm(nullcontext(len), partial(check_body_bytes, limit=MAX_SAMPLE_CHARACTERS))
    await form.receive(request)
    if form.file_name:
        raise StenopoolError("invalid_form", "Send each sample in a part that is named `samples`.", "file")
    return {name: values if name == "samples" else values[-1] for name, values in form.fields.items()}


def _tenant_and_source(policy: AdmissionPolicy, given: Enrolment) -> tuple[str, VoiceSource]:
    """A voice from a job goes to the library of that job's tenant, even if an admin enrols it."""
    if not (given.job and given.speaker):
        policy.check_addresses(given.samples, "samples")
        return policy.caller.tenant, VoiceSource(given.samples)
    queries = policy.backend.ledger.job_queries
    job_id = check_id("job", given.job)
    if policy.caller.scope:
        queries.check_owner(job_id, policy.caller.scope)
    if (job := queries.job(job_id)).state != "succeeded":
        raise Conflict("job_not_finished", "A voice can be enrolled from a job once that has succeeded.")
    return job.tenant, VoiceSource([], job.id, excerpts_of(queries.transcript(job.id), given.speaker))
