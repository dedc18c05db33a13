"""This module submits a run's jobs, shows their progress, and writes each result when it is ready."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from pathlib import Path
from typing import Protocol

from rich.progress import Progress

from stenopool.errors import NotFound, StenopoolError, Unavailable
from stenopool.job import Job, JobFailed, Session
from stenopool.storage.sources import Source
from stenopool.transcript import Transcript
from stenopool_cli.console.terminal import ProgressDisplay, paused, print_error, print_warning
from stenopool_cli.transcribe.inputs import Input
from stenopool_cli.transcribe.outputs import Outputs

_SUBMIT_SECONDS = 1  # Between two looks at the jobs.
_BYTES_A_SECOND = 16_000


@dataclass(eq=False)
class PlannedJob:
    entry: Input
    source: Source
    key: str  # It finds the job again after an interruption.
    transcript_key: (
        str | None
    )  # It finds the outputs of an earlier run, unless the recording's version is unknown.
    job_id: str = ""
    share: float = 0
    shown: int = 0  # Segments that have been printed live.

    @property
    def weight(self) -> int:
        """Return the recording's size, which stands in for its duration until it is opened."""
        options, size = self.entry.options, self.source.size or 1
        return min(size, ceil((options.end - options.start) * _BYTES_A_SECOND)) if options.end else size


class Runner(Protocol):
    """A runner runs the jobs, on this machine or on a server."""

    jobs_at_once: int

    def running(self, folder: Path, plan: Sequence[PlannedJob]) -> AbstractContextManager[None]: ...

    def submit(self, planned: PlannedJob) -> str: ...

    def progress(self, job_ids: list[str]) -> dict[str, float]:
        """Wait briefly, and then return the progress of each job that has not ended."""

    def job(self, job_id: str) -> Job: ...

    def session(self, job_id: str, after: int) -> Session: ...

    def transcript(self, job_id: str) -> Transcript: ...

    def redacted_audio(self, job_id: str) -> Iterator[bytes]: ...


def print_failure(entry: Input, error: StenopoolError) -> None:
    print_error(f"{entry.name}: {error.message} ({error.code})")


class JobFollower:
    def __init__(self, runner: Runner, plan: Sequence[PlannedJob], outputs: Outputs) -> None:
        self.succeeded, self.audio_seconds = 0, 0.0
        self._runner, self._plan, self._outputs = runner, plan, outputs
        self._waiting, self._ended_weight = deque(plan), 0
        self._active: list[PlannedJob] = []

    def follow(self) -> None:
        total = sum(planned.weight for planned in self._plan)
        with ProgressDisplay() as display:
            while self._waiting or self._active:
                self._submit_more()
                self._poll(display.bar)
                done = self._ended_weight + sum(planned.share * planned.weight for planned in self._active)
                ended = len(self._plan) - len(self._waiting) - len(self._active)
                display.show(f"{ended} of {len(self._plan)}", done / total)

    def _submit_more(self) -> None:
        until = time.monotonic() + _SUBMIT_SECONDS
        while self._waiting and len(self._active) < self._runner.jobs_at_once and time.monotonic() < until:
            planned = self._waiting.popleft()
            try:
                planned.job_id = self._runner.submit(planned)
                self._active.append(planned)
            except StenopoolError as error:
                is_its_own = planned.entry.is_row or error.param in (None, "source", "file")
                if isinstance(error, Unavailable) or not is_its_own:
                    raise  # It would be the same for every recording.
                self._ended_weight += planned.weight
                print_failure(planned.entry, error)

    def _poll(self, bar: Progress) -> None:
        progress = self._runner.progress([planned.job_id for planned in self._active])
        for planned in list(self._active):
            share = progress.get(planned.job_id)
            try:
                if self._outputs.live and share != planned.share:
                    self._show_new(planned, bar)
                if share is None:
                    self._report(planned, bar)
            except (NotFound, JobFailed) as error:
                print_failure(planned.entry, error)
                share = None
            if share is None:
                self._ended_weight += planned.weight
                self._active.remove(planned)
            else:
                planned.share = share

    def _show_new(self, planned: PlannedJob, bar: Progress) -> None:
        session = self._runner.session(planned.job_id, planned.shown)
        planned.shown = session.cursor
        if session.segments:
            with paused(bar):
                self._outputs.show(planned.entry, session.segments)

    def _report(self, planned: PlannedJob, bar: Progress) -> None:
        if (job := self._runner.job(planned.job_id)).state != "succeeded":
            raise JobFailed(job)
        entry = planned.entry
        transcript = replace(self._runner.transcript(job.id), source=entry.source)
        for warning in transcript.warnings:
            print_warning(entry.name, warning)
        with paused(bar, unless=not self._outputs.prints):
            audio = partial(self._runner.redacted_audio, job.id)
            self._outputs.write(entry, planned.transcript_key, transcript, audio)
        if planned.transcript_key:
            self._outputs.keep(entry, planned.transcript_key, transcript)
        self.succeeded += 1
        self.audio_seconds += transcript.duration - entry.options.start
