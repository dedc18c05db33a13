"""This module runs jobs on this machine, with the fleet's own code on SQLite, a folder and threads."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from stenopool.errors import StenopoolError
from stenopool.ids import new_id
from stenopool.job import ROLES, Job, Role, Session
from stenopool.ledger import Ledger
from stenopool.ledger.jobs.lifecycle import JobSubmission
from stenopool.ledger.jobs.playback import RedactedRecording
from stenopool.models.families import PARAKEET, capabilities_of, family_of
from stenopool.models.routing import Routing
from stenopool.options import JobOptions
from stenopool.pipeline.tickets import LocalTickets
from stenopool.settings import AUTO, Settings
from stenopool.storage import open_storage
from stenopool.storage.wav import redacted_wav
from stenopool.transcript import Transcript
from stenopool_cli.console.models import load_engine_with_progress
from stenopool_cli.console.terminal import print_message
from stenopool_cli.processes.card_workers import CardWorkers, work_on_one_machine
from stenopool_cli.transcribe.follow import PlannedJob
from stenopool_migrations import migrate
from stenopool_worker.engines.interface import Engine
from stenopool_worker.redaction.languages import language_error
from stenopool_worker.runtime.thread_driver import run_workers_on_threads
from stenopool_worker.runtime.worker import Worker

_POLL_SECONDS = 0.1


class LocalRunner:
    # Enough to fill any batch, and few enough to watch cheaply.
    jobs_at_once = 256

    def __init__(self, settings: Settings, options: JobOptions) -> None:
        self._settings = settings
        self.options = options.model_copy(update={"model": options.model or settings.models[0]})
        self._routing = Routing.of(_with_parakeet(settings))
        self._model = self._routing.first_model(self.options, settings.models[0])
        capabilities_of(self._model).check(self._model, options)
        if options.diarizes:  # A model that cannot be had should stop the run once, and not fail each job.
            from stenopool_worker.speakers.models import load_diarizer

            load_diarizer(settings)
        if error := language_error(options, options.language, settings):
            raise error
        if "name" in options.redact:
            from stenopool_worker.redaction.entity_model import fetch_entity_model

            fetch_entity_model(settings)
        self._engines: dict[str, Engine] = {}
        self._engine(self._model).check_options(options)
        self._tickets = LocalTickets()

    @contextmanager
    def running(self, folder: Path, plan: Sequence[PlannedJob]) -> Iterator[None]:
        own = {"database_url": None, "storage_url": None, "redis_url": None, "retention_days": None}
        settings = self._settings.model_copy(update=own | {"home": folder, "grace_seconds": 0})
        self._run_settings = settings
        with closing(Ledger(settings, self._tickets)) as self._ledger, ExitStack() as self._stack:
            self._resume({planned.key for planned in plan})
            self._run_workers = partial(
                run_workers_on_threads, settings, self._ledger, open_storage(settings), self._tickets
            )
            self._workers: dict[str, Worker] = {}
            self._start_worker(self._model, list(ROLES))
            yield

    def _engine(self, model: str) -> Engine:
        if model not in self._engines:
            # It is not warmed up, because here a broken device robs no other worker of steps.
            self._engines[model] = load_engine_with_progress(self._settings, model, warm=False)
        return self._engines[model]

    def _start_worker(self, model: str, roles: list[Role]) -> None:
        (self._workers[model],) = self._stack.enter_context(
            self._run_workers({model: self._engine(model)}, roles)
        )
        work = partial(work_on_one_machine, quiet=True)
        self._stack.enter_context(CardWorkers(self._run_settings, model, self._engine(model), work))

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
        submission = JobSubmission(new_id("job"), name, source, self._model, self.options)
        return self._ledger.jobs.submit(
            replace(submission, idempotency_key=planned.key, routing=self._routing)
        )

    def progress(self, job_ids: list[str]) -> dict[str, float]:
        self._workers[self._model].must_stop.wait(_POLL_SECONDS)
        if stopped := [worker for worker in self._workers.values() if worker.must_stop.is_set()]:
            message = f"The work stopped ({stopped[0].restart_cause}). Run it again to go on."
            raise StenopoolError("worker_stopped", message)
        if self.options.model == AUTO:  # A further model is loaded only once a recording needs it.
            for model in {entry.model for entry in self._ledger.backlog.by_model([])} - self._workers.keys():
                self._start_worker(model, ["transcribe"])
        return self._ledger.job_queries.progress()

    def job(self, job_id: str) -> Job:
        return self._ledger.job_queries.job(job_id)

    def session(self, job_id: str, after: int) -> Session:
        return self._ledger.sessions.read(job_id, after)

    def transcript(self, job_id: str) -> Transcript:
        return self._ledger.job_queries.transcript(job_id)

    def redacted_audio(self, job_id: str) -> Iterator[bytes]:
        recording = self._ledger.playback.recording(job_id)
        assert isinstance(recording, RedactedRecording) and recording.audio
        return redacted_wav(open_storage(self._run_settings), job_id, recording.audio).chunks()


def _with_parakeet(settings: Settings) -> Settings:
    """Put Parakeet on offer, unless one of its family is. A local run can load any model."""
    offered = settings.offered_models
    has_one = any(family_of(model) is PARAKEET for model in offered)
    return settings if has_one else settings.model_copy(update={"models": [*offered, "parakeet"]})
