"""This module runs a job while an HTTP request waits for the result.

A retried request joins the same job. The job is cancelled when no request waits for it any more.
"""

import time
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from dataclasses import replace

from anyio import to_thread

from stenopool.errors import Conflict, ServerFault, StenopoolError, TooLarge, Unavailable
from stenopool.events import Ending, EventCursor
from stenopool.job import CANCELLED
from stenopool.ledger.jobs.lifecycle import JobSubmission
from stenopool.segments import Segment
from stenopool_api.backend import Backend
from stenopool_api.uploads import queue_job

_ERRORS = {
    "attempts_exhausted": ServerFault,
    "internal_error": ServerFault,
    "cannot_resume": ServerFault,
    "object_missing": ServerFault,
    "recording_too_long": TooLarge,
    "job_cancelled": Conflict,
    "job_deleted": Conflict,
}


def start_or_join(backend: Backend, submission: JobSubmission, *, repeated: bool) -> str:
    """Start a job, or return the one that an earlier request started, and resume it if it was abandoned.

    OpenAI's client retries with no idempotency key, so a hash of the audio and the options serves as one.
    A finished job is reused only for a request that is marked as a retry.
    """
    jobs, grace = backend.ledger.jobs, backend.settings.request_grace
    key = submission.idempotency_key or f"content {submission.fingerprint}"
    if not repeated and not submission.idempotency_key:
        jobs.free_key(key, submission.tenant)
    job_id = queue_job(backend, replace(submission, idempotency_key=key, awaited_for=grace))
    if job_id != submission.id:
        jobs.extend_wait(job_id, grace)
        if backend.ledger.job_queries.job(job_id).state == "cancelled":
            with suppress(Conflict):  # Another request has already resumed the job.
                jobs.retry(job_id, grace)
    return job_id


async def follow_segments(backend: Backend, job_id: str) -> AsyncGenerator[list[Segment]]:
    """Yield the new segments until the job succeeds, or raise its error. An empty list is a keep-alive."""
    renewed = time.monotonic()
    async with aclosing(backend.watcher.follow(job_id, EventCursor())) as pages:
        async for events in pages:
            yield [event.data for event in events if isinstance(event.data, Segment)]
            if events and isinstance(ending := events[-1].data, Ending):
                _check(ending)
            elif time.monotonic() - renewed > backend.settings.lease_seconds / 4:
                with suppress(Unavailable):
                    await to_thread.run_sync(
                        backend.ledger.jobs.extend_wait, job_id, backend.settings.request_grace
                    )
                    renewed = time.monotonic()


def _check(ending: Ending) -> None:
    if ending.state != "succeeded":
        error = ending.error or CANCELLED
        raise _ERRORS.get(error.code, StenopoolError)(error.code, error.message)
