"""Submitting a job, as JSON with a source or as a form with a file."""

import hashlib
import json
from contextlib import suppress
from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, Header, Request, Response

from stenopool.abilities import Abilities
from stenopool.errors import StenopoolError, Unavailable
from stenopool.job import Job, new_job_id
from stenopool.ledger.jobs import Submission
from stenopool.options import JobOptions, from_text, json_object, parse_options
from stenopool.settings import Settings
from stenopool.sources import UPLOAD, Source, check_allowed, check_size, pinned
from stenopool.storage import delete_job_objects, upload_key
from stenopool_api.backend import Backend, TheBackend
from stenopool_api.upload import Form, check_field_bytes

router = APIRouter(prefix="/jobs", tags=["jobs"])

_IdempotencyKey = Annotated[
    str | None,
    Header(max_length=255, description="A repeat with this key gives the first job, not a second."),
]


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
    backend: TheBackend, request: Request, response: Response, idempotency_key: _IdempotencyKey = None
) -> Job:
    """Queue a recording. Options are top-level fields; in a form, `decoding` and `metadata` are JSON text."""
    job_id = new_job_id()
    if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        form = Form(backend.storage.writer(upload_key(job_id)), backend.settings.max_source_bytes)
        await form.receive(request)
        job = await to_thread.run_sync(_submit_form, backend, job_id, form, idempotency_key or None)
    else:
        fields = json_object(await _small_body(request))
        job = await to_thread.run_sync(_submit_source, backend, job_id, fields, idempotency_key or None)
    response.headers["Location"] = f"/v1/jobs/{job.id}"
    return job


async def _small_body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        check_field_bytes(len(body))
    return bytes(body)


def _submit_form(backend: Backend, job_id: str, form: Form, key: str | None) -> Job:
    if form.file_name is None:
        return _submit_source(backend, job_id, from_text(form.fields), key)
    needed = False
    try:
        if "source" in form.fields:
            raise StenopoolError("invalid_source", "Give a file or a source, not both.", "source")
        options = _offered(backend.settings, from_text(form.fields))
        fingerprint = _fingerprint(form.digest.hexdigest(), options)
        job = _queue(backend, job_id, form.file_name, Source(UPLOAD, form.size), options, key, fingerprint)
        needed = job.id == job_id
        return job
    except Unavailable:
        needed = True  # The commit may have gone through. If it did not, this is an orphan and will be found.
        raise
    finally:
        if not needed:
            with suppress(Unavailable):
                delete_job_objects(backend.storage, job_id)


def _submit_source(backend: Backend, job_id: str, fields: dict[str, Any], key: str | None) -> Job:
    url = fields.pop("source", None)
    if not isinstance(url, str):
        raise StenopoolError(
            "invalid_source", "Give a `source` (s3://bucket/key), or upload a `file`.", "source"
        )
    options, source = _offered(backend.settings, fields), Source(url.strip())
    check_allowed(source.url, backend.settings.source_buckets)
    fingerprint = _fingerprint(source.url, options)
    if key and (earlier := backend.ledger.jobs.repeated(key, fingerprint)):
        return backend.ledger.views.job(earlier)  # Even if the source has gone since.
    with suppress(Unavailable):  # While S3 is down the job is still taken, and prepare pins its source.
        source = pinned(source)
    check_size(source.size or 0, backend.settings.max_source_bytes)
    return _queue(backend, job_id, source.url.rpartition("/")[2], source, options, key, fingerprint)


def _offered(settings: Settings, fields: dict[str, Any]) -> JobOptions:
    options = parse_options(fields)
    model = options.model or settings.models[0]
    if model not in settings.models:
        message = f"The model {model[:100]} is not on offer. Choose from: {', '.join(settings.models)}."
        raise StenopoolError("unknown_model", message, "model")
    Abilities.by_name(model).check(options)
    return options


def _fingerprint(recording: str, options: JobOptions) -> str:
    # Without the defaults, so that it survives a release that adds an option.
    given = options.model_dump(mode="json", exclude_defaults=True)
    return hashlib.sha256(json.dumps([recording, given], sort_keys=True).encode()).hexdigest()


def _queue(
    backend: Backend,
    job_id: str,
    name: str,
    source: Source,
    options: JobOptions,
    key: str | None,
    fingerprint: str,
) -> Job:
    model = options.model or backend.settings.models[0]
    submission = Submission(
        job_id, name, source, model, options, idempotency_key=key, fingerprint=fingerprint
    )
    job_id = backend.ledger.jobs.submit(submission)
    backend.tickets.send("prepare", model)
    return backend.ledger.views.job(job_id)
