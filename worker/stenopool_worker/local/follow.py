"""This module is the one loop that submits jobs and follows them to their end, here or on a server.

The command imports it with `--server` too, so it must import no ledger and no model runtime.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import Generic, Protocol, TypeVar

from stenopool.errors import NotFound, StenopoolError
from stenopool.job import Job, JobFailed, Session
from stenopool.options import JobOptions
from stenopool.storage.sources import Source
from stenopool.transcript import Transcript

_SUBMIT_SECONDS = 1  # Slow submissions pause after this long, so that finished jobs are not kept waiting.

T = TypeVar("T")
Outcome = Job | StenopoolError  # A job that succeeded, or the reason why a recording has no transcript.


class Backend(Protocol):
    """A backend runs jobs, on this machine or on a server."""

    poll_seconds: float

    def submit(self, name: str, source: Source, options: JobOptions, key: str | None) -> str:
        """Return the id of a new job, or of the job that was submitted with this idempotency key before."""

    def poll(self, job_ids: Sequence[str]) -> Mapping[str, Job | float]:
        """Return each job that has ended, and the progress of each other. Deleted jobs are left out."""

    def session(self, job_id: str, after: int) -> Session: ...

    def transcript(self, job_id: str) -> Transcript: ...

    def redacted_audio(self, job_id: str) -> Iterator[bytes]: ...


@dataclass(eq=False)
class InFlight(Generic[T]):
    """An item is in flight from its submission until its outcome has been yielded."""

    item: T
    job_id: str = ""
    progress: float = 0
    cursor: int = 0  # The id of the last segment that `on_session` has been given.
    outcome: Outcome | None = None


def follow(
    backend: Backend,
    items: Iterable[T],
    submit: Callable[[T], str | StenopoolError],
    *,
    at_once: int,
    in_order: bool,
    on_poll: Callable[[Sequence[InFlight[T]]], object],
    on_session: Callable[[T, Session], object] | None = None,
) -> Iterator[tuple[T, Outcome]]:
    """Submit the items, with at most `at_once` in flight, and yield each with its outcome.

    `submit` returns a job's id, or an error that concerns only its item. An error that it raises ends the
    loop. `on_session` gets each job's new segments while the job runs.
    """
    waiting, next_poll = iter(items), 0.0
    in_flight: list[InFlight[T]] = []
    while True:
        pause_at = time.monotonic() + _SUBMIT_SECONDS
        for item in islice(waiting, at_once - len(in_flight)):
            job_id = submit(item)
            in_flight.append(
                InFlight(item, job_id) if isinstance(job_id, str) else InFlight(item, "", 1, outcome=job_id)
            )
            if time.monotonic() > pause_at:
                break
        if not in_flight:
            return
        if running := [one for one in in_flight if not one.outcome]:
            time.sleep(max(next_poll - time.monotonic(), 0))
            next_poll = time.monotonic() + backend.poll_seconds
            _poll(backend, running, on_session)
        on_poll(in_flight)
        for one in list(takewhile(lambda one: one.outcome, in_flight) if in_order else in_flight):
            if one.outcome:
                in_flight.remove(one)
                yield one.item, one.outcome


def _poll(
    backend: Backend, running: Sequence[InFlight[T]], on_session: Callable[[T, Session], object] | None
) -> None:
    states = backend.poll([one.job_id for one in running])
    for one in running:
        state = states.get(one.job_id)
        # A session costs a request, so among several jobs only those that have advanced are read.
        if on_session and state is not None and (state != one.progress or len(running) == 1):
            try:
                session = backend.session(one.job_id, one.cursor)
            except NotFound:
                state = None
            else:
                one.cursor = session.cursor
                on_session(one.item, session)
        if state is None:
            one.progress, one.outcome = 1, NotFound("job_not_found", "The job has been deleted.")
        elif isinstance(state, Job):
            one.progress, one.outcome = 1, state if state.state == "succeeded" else JobFailed(state)
        else:
            one.progress = state
