"""From a request to a job in the ledger, for every route that takes a recording."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any

from anyio import to_thread
from fastapi import Header, Request

from stenopool.abilities import Abilities
from stenopool.errors import StenopoolError, Unavailable
from stenopool.job import Job, new_job_id
from stenopool.ledger.jobs import Submission
from stenopool.options import JobOptions, parse_options
from stenopool.settings import Settings
from stenopool.sources import UPLOAD, Source
from stenopool.storage import delete_job_objects, upload_key
from stenopool_api.backend import Backend
from stenopool_api.upload import Form

IdempotencyKey = Annotated[
    str | None,
    Header(max_length=255, description="A repeat with this key gives the first job, not a second."),
]


def is_form(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith("multipart/form-data")


async def take_form(
    backend: Backend, request: Request, submit: Callable[[str, Form], Job]
) -> tuple[Job, Form]:
    """Store the form's file under a new job id, and keep it only if `submit` makes a job of that id."""
    job_id = new_job_id()
    form = Form(backend.storage.writer(upload_key(job_id)), backend.settings.max_source_bytes)
    await form.receive(request)

    def submit_or_discard() -> Job:
        needed = False
        try:
            job = submit(job_id, form)
            needed = job.id == job_id
            return job
        except Unavailable:
            needed = True  # The commit may have gone through. If not, this is an orphan and will be found.
            raise
        finally:
            if form.file_name and not needed:
                with suppress(Unavailable):
                    delete_job_objects(backend.storage, job_id)

    return await to_thread.run_sync(submit_or_discard), form


def offered(settings: Settings, fields: dict[str, Any]) -> JobOptions:
    options = parse_options(fields)
    model = options.model or settings.models[0]
    if model not in settings.models:
        message = f"The model {model[:100]} is not on offer. Choose from: {', '.join(settings.models)}."
        raise StenopoolError("unknown_model", message, "model")
    Abilities.by_name(model).check(options)
    return options


def fingerprint(recording: str, options: JobOptions) -> str:
    # Without the defaults, so that it survives a release that adds an option.
    given = options.model_dump(mode="json", exclude_defaults=True)
    return hashlib.sha256(json.dumps([recording, given], sort_keys=True).encode()).hexdigest()


def of_upload(
    settings: Settings, job_id: str, form: Form, options: JobOptions, key: str | None
) -> Submission:
    model, digest = options.model or settings.models[0], fingerprint(form.digest.hexdigest(), options)
    source = Source(UPLOAD, form.size)
    return Submission(
        job_id, form.file_name or "", source, model, options, idempotency_key=key, fingerprint=digest
    )


def queue(backend: Backend, submission: Submission) -> Job:
    job_id = backend.ledger.jobs.submit(submission)
    backend.tickets.send("prepare", submission.model)
    return backend.ledger.views.job(job_id)
