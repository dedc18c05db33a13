"""This module has the route that submits a job, as JSON with a source or as a form with a file."""

from contextlib import suppress
from functools import partial
from typing import Any

from anyio import to_thread
from fastapi import APIRouter, Request, Response

from stenopool.errors import StenopoolError, Unavailable
from stenopool.ids import new_id
from stenopool.job import Job
from stenopool.ledger.jobs.lifecycle import JobSubmission
from stenopool.parsing.fields import from_text
from stenopool.storage.sources import Source, check_size, pin_version
from stenopool_api.auth.admission import AdmissionPolicy, PolicyDep
from stenopool_api.parsing.json_body import FILE, check_field_bytes, read_json, request_body_schema
from stenopool_api.parsing.multipart import MultipartForm
from stenopool_api.uploads import IdempotencyKey, is_form, queue_job, receive_upload, submission_from_upload

router = APIRouter(prefix="/jobs", tags=["jobs"])

_NAME = {"type": "string", "description": "The job's name, which may have folders. Unset: the file's own."}
_SOURCE = {"type": "string", "description": "s3://bucket/key, or an http(s) address"}


@router.post(
    "", status_code=202, openapi_extra=request_body_schema({"source": _SOURCE}, {"file": FILE, "name": _NAME})
)
async def submit_job(
    policy: PolicyDep, request: Request, response: Response, idempotency_key: IdempotencyKey = None
) -> Job:
    """Queue a recording. Options are top-level fields; in a form, those that are objects are JSON text."""
    key = idempotency_key or None
    await policy.check_queue_limit(key)
    if is_form(request):
        job_id, _ = await receive_upload(policy, request, partial(_submit_form, policy, key))
    else:
        job_id = await to_thread.run_sync(_submit_source, policy, key, await read_json(request))
    response.headers["Location"] = f"/v1/jobs/{job_id}"
    return await to_thread.run_sync(policy.backend.ledger.job_queries.job, job_id)


def _submit_form(policy: AdmissionPolicy, key: str | None, job_id: str, form: MultipartForm) -> str:
    fields = from_text(form.fields)
    if form.file_name is None:
        return _submit_source(policy, key, fields)
    if "source" in fields:
        raise StenopoolError("invalid_source", "Give a file or a source, not both.", "source")
    form.file_name = fields.pop("name", form.file_name)
    submission = submission_from_upload(policy, job_id, form, policy.options(fields), key)
    return queue_job(policy.backend, submission)


def _submit_source(policy: AdmissionPolicy, key: str | None, fields: dict[str, Any]) -> str:
    check_field_bytes(fields)
    if "source" not in fields:
        raise StenopoolError("invalid_source", "Give a `source`, or upload a `file`.", "source")
    backend, tenant = policy.backend, policy.caller.tenant
    source, options = Source(policy.source(fields.pop("source"))), policy.options(fields)
    if source.needs_download:
        policy.check_fits(1, policy.room_to_store())
    digest = policy.fingerprint(options, source.url)
    if key and (earlier := backend.ledger.jobs.repeated(key, digest, tenant)):
        return earlier  # Even if the source has gone since.
    with suppress(Unavailable):  # While S3 is down the job is still taken, and prepare pins its source.
        source = source if source.needs_download else pin_version(source)
    check_size(source.size or 0, backend.settings.max_source_bytes)
    job_id, model = new_id("job"), policy.model(options)
    return queue_job(backend, JobSubmission(job_id, source.name, source, model, options, tenant, key, digest))
