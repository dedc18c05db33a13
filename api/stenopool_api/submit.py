"""Submitting a job, as JSON with a source or as a form with a file."""

from contextlib import suppress
from functools import partial
from typing import Any

from anyio import to_thread
from fastapi import APIRouter, Request, Response

from stenopool.errors import StenopoolError, Unavailable
from stenopool.ids import new_id
from stenopool.job import Job
from stenopool.ledger.jobs import Submission
from stenopool.options import from_text
from stenopool.sources import Source, check_size, pinned
from stenopool_api.bodies import FILE, described, read_json
from stenopool_api.intake import IdempotencyKey, is_form, of_upload, queue, take_form
from stenopool_api.permit import Permit, ThePermit
from stenopool_api.upload import Form

router = APIRouter(prefix="/jobs", tags=["jobs"])

_SOURCE = {"type": "string", "description": "s3://bucket/key, or an http(s) address"}


@router.post("", status_code=202, openapi_extra=described({"source": _SOURCE}, {"file": FILE}))
async def submit_job(
    permit: ThePermit, request: Request, response: Response, idempotency_key: IdempotencyKey = None
) -> Job:
    """Queue a recording. Options are top-level fields; in a form, those that are objects are JSON text."""
    key = idempotency_key or None
    await permit.check_room(key)
    if is_form(request):
        job_id, _ = await take_form(permit.backend, request, partial(_submit_form, permit, key))
    else:
        job_id = await to_thread.run_sync(_submit_source, permit, key, await read_json(request))
    response.headers["Location"] = f"/v1/jobs/{job_id}"
    return await to_thread.run_sync(permit.backend.ledger.views.job, job_id)


def _submit_form(permit: Permit, key: str | None, job_id: str, form: Form) -> str:
    fields = from_text(form.fields)
    if form.file_name is None:
        return _submit_source(permit, key, fields)
    if "source" in fields:
        raise StenopoolError("invalid_source", "Give a file or a source, not both.", "source")
    return queue(permit.backend, of_upload(permit, job_id, form, permit.options(fields), key))


def _submit_source(permit: Permit, key: str | None, fields: dict[str, Any]) -> str:
    if "source" not in fields:
        raise StenopoolError("invalid_source", "Give a `source`, or upload a `file`.", "source")
    backend, tenant = permit.backend, permit.caller.tenant
    source, options = Source(permit.source(fields.pop("source"))), permit.options(fields)
    digest = options.fingerprint(source.url)
    if key and (earlier := backend.ledger.jobs.repeated(key, digest, tenant)):
        return earlier  # Even if the source has gone since.
    with suppress(Unavailable):  # While S3 is down the job is still taken, and prepare pins its source.
        source = source if source.unfetched else pinned(source)
    check_size(source.size or 0, backend.settings.max_source_bytes)
    model = permit.model(options)
    return queue(backend, Submission(new_id("job"), source.name, source, model, options, tenant, key, digest))
