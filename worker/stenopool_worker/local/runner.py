"""This module runs jobs on this machine. It uses the fleet's code, with SQLite, a folder and threads."""

import threading
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

from stenopool.errors import StenopoolError
from stenopool.ids import new_id
from stenopool.job import ROLES, Job, Session
from stenopool.ledger import Ledger
from stenopool.ledger.jobs.lifecycle import JobSubmission
from stenopool.ledger.jobs.playback import RedactedRecording
from stenopool.models.families import PARAKEET, capabilities_of, family_of
from stenopool.models.routing import Routing
from stenopool.options import IMMATERIAL, JobOptions
from stenopool.pipeline.step_kinds import Role
from stenopool.pipeline.tickets import LocalTickets
from stenopool.settings import AUTO, Settings
from stenopool.storage import delete_job_objects, open_storage
from stenopool.storage.sources import Source
from stenopool.storage.wav import redacted_wav
from stenopool.transcript import Transcript
from stenopool_migrations import migrate
from stenopool_worker.engines.interface import Engine
from stenopool_worker.runtime.thread_driver import run_workers_on_threads
from stenopool_worker.runtime.worker import Worker
from stenopool_worker.steps.finalize import passes_for

# A hook for the start of each model's worker. What it puts on the stack is closed when the runner stops.
OnWorkerStart = Callable[[ExitStack, Settings, str, Engine], object]


class LocalRunner:
    """The runner is the backend on this machine. It keeps a worker for each model that a job has needed."""

    poll_seconds = 0.1

    def __init__(
        self, settings: Settings, load: Callable[[str], Engine], on_worker_start: OnWorkerStart | None = None
    ) -> None:
        self._settings, self._load, self._on_worker_start = settings, load, on_worker_start
        self._routing = Routing.of(_with_parakeet(settings))
        self._engines: dict[str, Engine] = {}
        self._workers: dict[str, Worker] = {}
        self._checked: set[str] = set()
        self._has_auto, self._is_closed, self._starting = False, False, threading.RLock()

    def check(self, options: JobOptions) -> None:
        """Load what the options need, so that a missing model is one error and does not fail each job."""
        if (kind := options.fingerprint(ignoring=(*IMMATERIAL, "start", "end"))) in self._checked:
            return
        if options.output or options.webhook_url:
            param = "output" if options.output else "webhook_url"
            raise StenopoolError("invalid_option", f"{param} needs a server.", param)
        model = self._first_model(options)
        capabilities_of(model).check(model, options)
        for each in passes_for(options, self._settings):
            each.check_language(options.language)
            each.fetch_models()
        self._engine(model).check_options(options)
        self._checked.add(kind)

    @contextmanager
    def running(self, folder: Path, *, joins: bool = False) -> Iterator[None]:
        """Run with a ledger and a storage in the folder. With `joins`, leaving waits for every thread."""
        own = {"database_url": None, "storage_url": None, "redis_url": None, "retention_days": None}
        self._settings = self._settings.model_copy(update=own | {"home": folder, "grace_seconds": 0})
        self._tickets, self._storage = LocalTickets(), open_storage(self._settings)
        with closing(Ledger(self._settings, self._tickets)) as self.ledger, ExitStack() as self._stack:
            migrate(self.ledger.database)
            self.ledger.leases.expire_all()
            self._stack.callback(self._release_workers, joins)
            try:
                yield
            finally:
                self._is_closed = True

    def check_open(self) -> None:
        if self._is_closed:
            raise StenopoolError("transcriber_closed", "This Transcriber has been closed.")

    def resume(self, keys: Set[str]) -> bool:
        """Delete an interrupted run's jobs, except those with these keys, and say whether any is left."""
        earlier = self.ledger.jobs.by_idempotency_key()
        for key in earlier.keys() - keys:
            self.delete(earlier[key])
        return bool(earlier.keys() & keys)

    def submit(self, name: str, source: Source, options: JobOptions, key: str | None = None) -> str:
        self.check(options)
        options = self._with_model(options)
        self._has_auto |= options.model == AUTO
        self._start_worker(model := self._first_model(options))
        submission = JobSubmission(new_id("job"), name, source, model, options)
        return self.ledger.jobs.submit(replace(submission, idempotency_key=key, routing=self._routing))

    def poll(self, job_ids: Sequence[str]) -> dict[str, Job | float]:
        self.check_open()
        if stopped := [worker for worker in list(self._workers.values()) if worker.must_stop.is_set()]:
            message = f"The work stopped ({stopped[0].restart_cause}). Run it again to go on."
            raise StenopoolError("worker_stopped", message)
        if self._has_auto:  # `auto` may have passed a job on to a model that is not loaded yet.
            for entry in self.ledger.backlog.by_model([]):
                self._start_worker(entry.model)
        active, read_job = self.ledger.job_queries.progress(), self.ledger.job_queries.job
        return {job_id: active[job_id] if job_id in active else read_job(job_id) for job_id in job_ids}

    def session(self, job_id: str, after: int) -> Session:
        return self.ledger.sessions.read(job_id, after)

    def transcript(self, job_id: str) -> Transcript:
        self.check_open()
        return self.ledger.job_queries.transcript(job_id)

    def redacted_audio(self, job_id: str) -> Iterator[bytes]:
        recording = self.ledger.playback.recording(job_id)
        assert isinstance(recording, RedactedRecording) and recording.audio
        return redacted_wav(self._storage, job_id, recording.audio).chunks()

    def delete(self, job_id: str) -> None:
        self.ledger.jobs.delete(job_id)
        delete_job_objects(self._storage, job_id)

    def _with_model(self, options: JobOptions) -> JobOptions:
        return options.model_copy(update={"model": options.model or self._settings.models[0]})

    def _first_model(self, options: JobOptions) -> str:
        return self._routing.first_model(self._with_model(options), self._settings.models[0])

    def _engine(self, model: str) -> Engine:
        with self._starting:
            if model not in self._engines:
                self._engines[model] = self._load(model)
            return self._engines[model]

    def _start_worker(self, model: str) -> None:
        with self._starting:
            if model in self._workers:
                return
            roles: list[Role] = ["transcribe"] if self._workers else list(ROLES)
            parts = self._settings, self.ledger, self._storage, self._tickets, {model: self._engine(model)}
            running = run_workers_on_threads(*parts, roles, indexes=False)
            (self._workers[model],) = self._stack.enter_context(running)
            if self._on_worker_start:
                self._on_worker_start(self._stack, self._settings, model, self._engine(model))

    def _release_workers(self, joins: bool) -> None:
        for worker in self._workers.values() if joins else ():
            worker.join()
        self._workers, self._engines = {}, {}


def _with_parakeet(settings: Settings) -> Settings:
    """Add Parakeet to the models that `auto` may choose, since a local run can load any model."""
    offered = settings.offered_models
    has_one = any(family_of(model) is PARAKEET for model in offered)
    return settings if has_one else settings.model_copy(update={"models": [*offered, "parakeet"]})
