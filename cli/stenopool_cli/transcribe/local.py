"""This module runs jobs on this machine, with the fleet's own code on SQLite, a folder and threads."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from stenopool.errors import StenopoolError
from stenopool.ids import new_id
from stenopool.job import Job, Session
from stenopool.ledger import Ledger
from stenopool.ledger.jobs.lifecycle import JobSubmission
from stenopool.models.families import capabilities_of
from stenopool.options import JobOptions
from stenopool.pipeline.tickets import LocalTickets
from stenopool.settings import Settings
from stenopool.storage import open_storage
from stenopool.transcript import Transcript
from stenopool_cli.console.models import load_engine_with_progress
from stenopool_cli.console.terminal import print_message
from stenopool_cli.transcribe.follow import PlannedJob
from stenopool_migrations import migrate
from stenopool_worker.runtime.thread_driver import run_workers_on_threads

_POLL_SECONDS = 0.1


class LocalRunner:
    # Enough to fill any batch, and few enough to watch cheaply.
    jobs_at_once = 256

    def __init__(self, settings: Settings, options: JobOptions) -> None:
        self._settings, self._model = settings, options.model or settings.models[0]
        self.options = options.model_copy(update={"model": self._model})
        capabilities_of(self._model).check(self._model, options)
        # Not warmed up, because here a broken device robs no other worker of steps.
        self._engine = load_engine_with_progress(settings, self._model, warm=False)
        self._engine.check_options(options)
        self._tickets = LocalTickets()

    @contextmanager
    def running(self, folder: Path, plan: Sequence[PlannedJob]) -> Iterator[None]:
        own = {"database_url": None, "storage_url": None, "retention_days": None}
        settings = self._settings.model_copy(update=own | {"home": folder, "grace_seconds": 0})
        with closing(Ledger(settings, self._tickets)) as self._ledger:
            self._resume({planned.key for planned in plan})
            storage, engines = open_storage(settings), {self._model: self._engine}
            with run_workers_on_threads(settings, self._ledger, storage, self._tickets, engines) as (
                self._worker,
            ):
                yield

    def _resume(self, wanted: set[str]) -> None:
        """Keep an interrupted run's jobs, except those of recordings that have changed or gone."""
        migrate(self._ledger.database)
        self._ledger.leases.expire_all()
        earlier = self._ledger.jobs.by_idempotency_key()
        for key in earlier.keys() - wanted:
            self._ledger.jobs.delete(earlier[key])
        if earlier.keys() & wanted:
            print_message("Going on from an interrupted run.")

    def submit(self, planned: PlannedJob) -> str:
        name, source = planned.entry.path.name, planned.source
        return self._ledger.jobs.submit(
            JobSubmission(new_id("job"), name, source, self._model, self.options, idempotency_key=planned.key)
        )

    def progress(self, job_ids: list[str]) -> dict[str, float]:
        if self._worker.must_stop.wait(_POLL_SECONDS):
            message = f"The work stopped ({self._worker.restart_cause}). Run it again to go on."
            raise StenopoolError("worker_stopped", message)
        return self._ledger.job_queries.progress()

    def job(self, job_id: str) -> Job:
        return self._ledger.job_queries.job(job_id)

    def session(self, job_id: str, after: int) -> Session:
        return self._ledger.sessions.read(job_id, after)

    def transcript(self, job_id: str) -> Transcript:
        return self._ledger.job_queries.transcript(job_id)
