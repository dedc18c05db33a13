"""This module runs the command's jobs on this machine, on every card that it has."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from stenopool.job import Job, Session
from stenopool.settings import Settings
from stenopool.transcript import Transcript
from stenopool_cli.console.models import load_engine_with_progress
from stenopool_cli.console.terminal import print_message
from stenopool_cli.processes.card_workers import CardWorkers, work_on_one_machine
from stenopool_cli.transcribe.follow import PlannedJob
from stenopool_worker.engines.interface import Engine
from stenopool_worker.local.runner import LocalRunner


class MachineRunner:
    # Enough to fill any batch, and few enough to watch cheaply.
    jobs_at_once = 256

    def __init__(self, settings: Settings) -> None:
        # No engine is warmed up, because here a broken device robs no other worker of steps.
        load = partial(load_engine_with_progress, settings, warm=False)
        self._local = LocalRunner(settings, load, _start_card_workers)

    @contextmanager
    def running(self, folder: Path, plan: Sequence[PlannedJob]) -> Iterator[None]:
        for planned in plan:
            self._local.check(planned.entry.options)
        with self._local.running(folder):
            if self._local.resume({planned.key for planned in plan}):
                print_message("Going on from an interrupted run.")
            yield

    def submit(self, planned: PlannedJob) -> str:
        return self._local.submit(planned.entry.file_name, planned.source, planned.entry.options, planned.key)

    def progress(self, job_ids: list[str]) -> dict[str, float]:
        return self._local.progress()

    def job(self, job_id: str) -> Job:
        return self._local.ledger.job_queries.job(job_id)

    def session(self, job_id: str, after: int) -> Session:
        return self._local.ledger.sessions.read(job_id, after)

    def transcript(self, job_id: str) -> Transcript:
        return self._local.ledger.job_queries.transcript(job_id)

    def redacted_audio(self, job_id: str) -> Iterator[bytes]:
        return self._local.redacted_audio(job_id)


def _start_card_workers(stack: ExitStack, settings: Settings, model: str, engine: Engine) -> None:
    stack.enter_context(CardWorkers(settings, model, engine, partial(work_on_one_machine, quiet=True)))
