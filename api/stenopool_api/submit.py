"""Submitting a job, as JSON with a source or as a form with a file."""

from contextlib import suppress
from functools import partial
from typing import Any

from anyio import to_thread
from fastapi import APIRouter, Request, Response

from stenopool.errors import StenopoolError, Unavailable
from stenopool.job import Job, new_job_id
from stenopool.ledger.jobs import Submission
from stenopool.options import JobOptions, from_text, json_object
from stenopool.sources import Source, check_allowed, check_size, pinned
from stenopool_api.backend import Backend, TheBackend
from stenopool_api.intake import IdempotencyKey, fingerprint, is_form, of_upload, offered, queue, take_form
from stenopool_api.upload import Form, check_field_bytes

router = APIRouter(prefix="/jobs", tags=["jobs"])


def _body_schema(name: str, schema: dict[str, str]) -> dict[str, Any]:
    """The route reads its own body, to stream it, so FastAPI cannot describe it."""
    options = JobOptions.model_json_schema(ref_template="#/components/schemas/{model}")["properties"]
    body = {
        "type": "object",
        "properties": {name: schema} | options,
        "required": [name],
        "additionalProperties": False,
    }
    return {"schema": body}


_BODY = {
    "application/json": _body_schema("source", {"type": "string", "description": "s3://bucket/key"}),
    "multipart/form-data": _body_schema("file", {"type": "string", "format": "binary"}),
}


@router.post("", status_code=202, openapi_extra={"requestBody": {"required": True, "content": _BODY}})
async def submit_job(
    backend: TheBackend, request: Request, response: Response, idempotency_key: IdempotencyKey = None
) -> Job:
    """Queue a recording. Options are top-level fields; in a form, `decoding` and `metadata` are JSON text."""
    key = idempotency_key or None
    if is_form(request):
        job, _ = await take_form(backend, request, partial(_submit_form, backend, key))
    else:
        job = await to_thread.run_sync(_submit_source, backend, key, json_object(await _small_body(request)))
    response.headers["Location"] = f"/v1/jobs/{job.id}"
    return job


async def _small_body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        check_field_bytes(len(body))
    return bytes(body)


def _submit_form(backend: Backend, key: str | None, job_id: str, form: Form) -> Job:
    fields = from_text(form.fields)
    if form.file_name is None:
        return _submit_source(backend, key, fields)
    if "source" in fields:
        raise StenopoolError("invalid_source", "Give a file or a source, not both.", "source")
    return queue(backend, of_upload(backend.settings, job_id, form, offered(backend.settings, fields), key))


def _submit_source(backend: Backend, key: str | None, fields: dict[str, Any]) -> Job:
    url = fields.pop("source", None)
    if not isinstance(url, str):
        raise StenopoolError(
            "invalid_source", "Give a `source` (s3://bucket/key), or upload a `file`.", "source"
        )
    options, source = offered(backend.settings, fields), Source(url.strip())
    check_allowed(source.url, backend.settings.source_buckets)
    digest = fingerprint(source.url, options)
    if key and (earlier := backend.ledger.jobs.repeated(key, digest)):
        return backend.ledger.views.job(earlier)  # Even if the source has gone since.
    with suppress(Unavailable):  # While S3 is down the job is still taken, and prepare pins its source.
        source = pinned(source)
    check_size(source.size or 0, backend.settings.max_source_bytes)
    name, model = source.url.rpartition("/")[2], options.model or backend.settings.models[0]
    return queue(
        backend,
        Submission(new_job_id(), name, source, model, options, idempotency_key=key, fingerprint=digest),
    )
