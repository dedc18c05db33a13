"""This module stores what a request uploads and queues its job, for every route that takes a recording."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Annotated

import structlog
from anyio import to_thread
from fastapi import Header, Request

from stenopool.errors import Unavailable
from stenopool.ids import new_id
from stenopool.ledger.jobs.lifecycle import JobSubmission
from stenopool.options import JobOptions
from stenopool.storage import delete_job_objects
from stenopool.storage.keys import upload_key
from stenopool.storage.sources import UPLOAD, Source, check_size
from stenopool_api.auth.admission import AdmissionPolicy
from stenopool_api.backend import Backend
from stenopool_api.parsing.multipart import MultipartForm

INTERACTIVE_PRIORITY = 50  # A job gets this if its request waits for it.

IdempotencyKey = Annotated[
    str | None, Header(max_length=255, description="A repeated request with this key returns the first job.")
]

log = structlog.get_logger()


def is_form(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith("multipart/form-data")


async def receive_upload(
    policy: AdmissionPolicy,
    request: Request,
    submit: Callable[[str, MultipartForm], str],
    part: str = "file",
    header: bytes = b"",
) -> tuple[str, MultipartForm]:
    """Store the form's file under a new job id, and keep it only if `submit` makes a job of that id."""
    job_id = new_id("job")
    backend, room = policy.backend, await to_thread.run_sync(policy.room_to_store)

    def check(size: int) -> None:
        check_size(size, backend.settings.max_source_bytes)
        policy.check_fits(size, room)

    form = MultipartForm(backend.storage.writer(upload_key(job_id)), check, part, header)
    await form.receive(request)

    def discard() -> None:
        if form.file_name:
            delete_job_objects(backend.storage, job_id)

    taken = await to_thread.run_sync(create_or_discard, job_id, lambda: submit(job_id, form), discard)
    request.state.job_id = taken  # The audit trail names it, even if the job then fails.
    return taken, form


def create_or_discard(new: str, create: Callable[[], str], discard: Callable[[], None]) -> str:
    """Run `create`. Call `discard` if it is refused, or returns an earlier request's id instead of `new`."""
    needed = False
    try:
        taken = create()
        needed = taken == new
        return taken
    except Unavailable:
        needed = True  # The commit may have succeeded. If not, the sweep for orphans cleans up.
        raise
    finally:
        if not needed:
            with suppress(Unavailable):
                discard()


def submission_from_upload(
    policy: AdmissionPolicy, job_id: str, form: MultipartForm, options: JobOptions, key: str | None
) -> JobSubmission:
    name, source = form.file_name or "", Source(UPLOAD, form.size)
    digest, model = policy.fingerprint(options, form.digest.hexdigest()), policy.model(options)
    return JobSubmission(job_id, name, source, model, options, policy.caller.tenant, key, digest)


def queue_job(backend: Backend, submission: JobSubmission) -> str:
    job_id = backend.ledger.jobs.submit(replace(submission, routing=backend.routing))
    log.info("job_submitted", jobs=[job_id], tenant=submission.tenant)
    return job_id
