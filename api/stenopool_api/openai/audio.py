"""This module has OpenAI's routes for transcription and for translation."""

from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Any

from anyio import to_thread
from fastapi import APIRouter, Request, Response
from starlette.requests import ClientDisconnect

from stenopool.errors import StenopoolError
from stenopool.formats import FORMATS
from stenopool_api.auth.admission import AdmissionPolicy, PolicyDep
from stenopool_api.backend import Backend
from stenopool_api.error_responses import error_body
from stenopool_api.openai import replies
from stenopool_api.openai.fields import OpenAiFields, Task, job_fields, parse_openai_fields
from stenopool_api.parsing.json_body import FILE
from stenopool_api.parsing.multipart import MultipartForm
from stenopool_api.streaming.sse import KEEP_ALIVE, MEDIA_TYPE, encode_event, event_stream
from stenopool_api.uploads import (
    INTERACTIVE_PRIORITY,
    IdempotencyKey,
    is_form,
    receive_upload,
    submission_from_upload,
)
from stenopool_api.waiting import follow_segments, start_or_join

router = APIRouter(prefix="/audio", tags=["OpenAI"])

_FIELDS = {"file": FILE} | {name: {"type": "string"} for name in ("model", "language", "prompt")}
_FIELDS |= OpenAiFields.model_json_schema()["properties"]
_FORM = {"schema": {"type": "object", "required": ["file"], "properties": _FIELDS}}
_TEXTS = [FORMATS[name].media_type.partition(";")[0] for name in ("text", "srt", "vtt")]
_DESCRIPTION: dict[str, Any] = {
    "response_model": replies.Reply,
    "responses": {200: {"content": {kind: {} for kind in (*_TEXTS, MEDIA_TYPE)}}},
    "openapi_extra": {"requestBody": {"required": True, "content": {"multipart/form-data": _FORM}}},
}


@router.post("/transcriptions", **_DESCRIPTION)
async def transcribe(policy: PolicyDep, request: Request, idempotency_key: IdempotencyKey = None) -> Response:
    """Wait for a recording's transcript. The request runs an ordinary job, whose id is `X-Request-Id`."""
    return await _respond(policy, request, "transcribe", idempotency_key or None)


@router.post("/translations", **_DESCRIPTION)
async def translate(policy: PolicyDep, request: Request, idempotency_key: IdempotencyKey = None) -> Response:
    """Wait for a recording's translation into English. The request runs an ordinary job."""
    return await _respond(policy, request, "translate", idempotency_key or None)


async def _respond(policy: AdmissionPolicy, request: Request, task: Task, key: str | None) -> Response:
    no_file = StenopoolError("invalid_form", "Send the recording as `file` in a multipart form.", "file")
    repeated, backend = request.headers.get("x-stainless-retry-count", "0") != "0", policy.backend

    def submit(job_id: str, form: MultipartForm) -> str:
        if form.file_name is None:
            raise no_file
        options = policy.options(job_fields(form.fields, task, backend.settings.models), INTERACTIVE_PRIORITY)
        submission = submission_from_upload(policy, job_id, form, options, key)
        return start_or_join(backend, submission, repeated=repeated)

    if not is_form(request):
        raise no_file
    await policy.check_queue_limit(key)
    job_id, form = await receive_upload(policy, request, submit)
    requested = parse_openai_fields(form.fields)
    if requested.stream:
        response: Response = event_stream(_deltas(backend, job_id, requested))
    else:
        async with aclosing(follow_segments(backend, job_id)) as coming:
            async for _ in coming:
                if await request.is_disconnected():
                    raise ClientDisconnect
        transcript = await to_thread.run_sync(backend.ledger.job_queries.transcript, job_id)
        response = await to_thread.run_sync(replies.complete_response, transcript, task, requested)
    response.headers["X-Request-Id"] = job_id
    return response


async def _deltas(backend: Backend, job_id: str, requested: OpenAiFields) -> AsyncIterator[bytes]:
    """Yield the text as it is published.

    The events have no ids: once it has seen an id, OpenAI's client reads a keep-alive as an empty event.
    """
    text = replies.TextDeltas(diarized=requested.response_format == "diarized_json")
    try:
        async with aclosing(follow_segments(backend, job_id)) as coming:
            async for segments in coming:
                events = (event for segment in segments for event in text.events(segment))
                yield b"".join(map(encode_event, events)) or KEEP_ALIVE
        yield encode_event(text.done())
    except StenopoolError as error:
        yield encode_event(error_body(error))
