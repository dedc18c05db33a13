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
from stenopool.models.families import BEST, PARAKEET, capabilities_of, family_of
from stenopool.models.routing import Routing
from stenopool.options import IMMATERIAL, JobOptions
from stenopool.pipeline.insight_plan import check_language_model
from stenopool.pipeline.step_kinds import Role
from stenopool.pipeline.tickets import LocalTickets
from stenopool.settings import AUTO, Settings
from stenopool.storage import delete_job_objects, open_storage
from stenopool.storage.sources import Source
from stenopool.storage.wav import redacted_wav
from stenopool.transcript import Transcript
from stenopool_migrations import migrate
from stenopool_worker.engines.cache import ModelCache
from stenopool_worker.engines.interface import Engine
from stenopool_worker.engines.progress import announce
from stenopool_worker.local.library import library_at_home
from stenopool_worker.local.offline import offer_without, with_remedy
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
        self._at_home: Settings | None = settings  # It is None once the run uses this machine's library.
        self._routing = Routing.of(_with_parakeet(settings))
        self._engines: dict[str, Engine] = {}
        self._workers: dict[str, Worker] = {}
        self._checked: set[str] = set()
        self._withdrawn: set[str] = set()  # The models that could not be downloaded.
        self._unfinished: dict[str, JobSubmission] = {}
        self._restarted: dict[str, str] = {}  # The id that the caller has, to that of the job in its place.
        self._is_closed, self._starting = False, threading.RLock()

    def check(self, options: JobOptions) -> None:
        """Load what the options need, so that a missing model is one error and does not fail each job."""
        if (kind := options.fingerprint(ignoring=(*IMMATERIAL, "start", "end"))) in self._checked:
            return
        if options.output or options.webhook_url:
            param = "output" if options.output else "webhook_url"
            raise StenopoolError("invalid_option", f"{param} needs a server.", param)
        check_language_model(options, self._settings)
        model = self._likeliest_model(options)
        capabilities_of(model).check(model, options)
        for each in passes_for(options, self._settings):
            each.check_language(options.only_language)
            each.fetch_models()
        if (first := self._load_first_model(options)) == self._likeliest_model(options):
            self._engine(first).check_options(options)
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
        with self._starting:
            if options.speaker_library and self._at_home:  # No embedding is copied into the run's own ledger.
                self.ledger.library = self._stack.enter_context(library_at_home(self._at_home))
                self._at_home = None
            options = self._with_model(options)
            self._start_worker(model := self._load_first_model(options))
            new = JobSubmission(new_id("job"), name, source, model, options, idempotency_key=key)
            job_id = self.ledger.jobs.submit(replace(new, routing=self._routing))
            # An interrupted run's job keeps the routing of that run, which is not known here.
            self._unfinished[job_id] = replace(new, routing=self._routing) if job_id == new.id else new
            return job_id

    def poll(self, job_ids: Sequence[str]) -> dict[str, Job | float]:
        self.check_open()
        if stopped := [worker for worker in list(self._workers.values()) if worker.must_stop.is_set()]:
            message = f"The work stopped ({stopped[0].restart_cause}). Run it again to go on."
            raise StenopoolError("worker_stopped", message)
        with self._starting:
            self._serve_backlog()
            active, read_job = self.ledger.job_queries.progress(), self.ledger.job_queries.job
            current = {job_id: self._current(job_id) for job_id in job_ids}
            states = {
                given: active[now] if now in active else read_job(now) for given, now in current.items()
            }
            for job_id in (job_id for job_id, state in states.items() if isinstance(state, Job)):
                self._unfinished.pop(job_id, None)
            return states

    def session(self, job_id: str, after: int) -> Session:
        with self._starting:
            return self.ledger.sessions.read(self._current(job_id), after)

    def transcript(self, job_id: str) -> Transcript:
        self.check_open()
        return self.ledger.job_queries.transcript(self._current(job_id))

    def redacted_audio(self, job_id: str) -> Iterator[bytes]:
        recording = self.ledger.playback.recording(job_id := self._current(job_id))
        assert isinstance(recording, RedactedRecording) and recording.audio
        return redacted_wav(self._storage, job_id, recording.audio).chunks()

    def delete(self, job_id: str) -> None:
        with self._starting:
            self._unfinished.pop(job_id, None)
            self.ledger.jobs.delete(current := self._restarted.pop(job_id, job_id))
        delete_job_objects(self._storage, current)

    def _current(self, job_id: str) -> str:
        return self._restarted.get(job_id, job_id)

    def _with_model(self, options: JobOptions) -> JobOptions:
        return options.model_copy(update={"model": options.model or self._settings.models[0]})

    def _likeliest_model(self, options: JobOptions) -> str:
        return self._routing.first_model(self._with_model(options), self._settings.models[0])

    def _load_first_model(self, options: JobOptions) -> str:
        """Load the model that a job with these options starts with, and return its name."""
        model = self._likeliest_model(options)
        if self._with_model(options).model != AUTO:
            self._engine(model)
            return model
        model = self._voter(options, model) or model
        return model if self._loads(model) else self._load_first_model(options)

    def _voter(self, options: JobOptions, likeliest: str) -> str | None:
        """Return a model to vote on the language, so that `likeliest` is downloaded only if it is needed."""
        if options.language or options.multilingual or capabilities_of(likeliest).detects_language:
            return None
        is_cached, detector = (
            ModelCache(self._settings.model_cache).has,
            self._settings.language_detection_model,
        )
        if is_cached(likeliest):
            return None
        for model in [*self._routing.models, detector]:
            can = capabilities_of(model)
            if can.detects_language and len(can.languages) > 1 and is_cached(model):
                return model
        needed = " or ".join(self._routing.models)
        announce(f"This run downloads {detector} to detect the language, and then {needed} to transcribe it.")
        return detector

    def _loads(self, model: str) -> bool:
        """Load a model that the user did not name. If it cannot be downloaded, take it off the offer."""
        try:
            self._engine(model)
        except StenopoolError as error:
            if model not in self._routing.models:  # Only a voter is not on offer, and it has no substitute.
                raise with_remedy(error) from None
            others = offer_without(self._settings, self._routing.models, model, error)
            by_language = {code: own for code, own in self._routing.by_language.items() if own != model}
            self._routing = Routing(others, by_language)
            self._withdrawn.add(model)
            return False
        return True

    def _serve_backlog(self) -> None:
        """Start a worker for each model that a job or a window has been passed on to."""
        for model in [entry.model for entry in self.ledger.backlog.by_model([])]:
            if model not in self._withdrawn and self._loads(model):
                self._start_worker(model)
            else:
                self._restart_with_current_routing()

    def _restart_with_current_routing(self) -> None:
        """Replace each job that may wait for a withdrawn model, since a job's routing never changes."""
        active = self.ledger.job_queries.progress()
        for job_id, old in list(self._unfinished.items()):
            if old.routing != self._routing and self._current(job_id) in active:
                self.delete(job_id)
                self._restarted[job_id] = self.submit(old.name, old.source, old.options, old.idempotency_key)
                self._unfinished[job_id] = self._unfinished.pop(self._restarted[job_id])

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
    has_one = any(family_of(model) in (PARAKEET, BEST) for model in offered)
    return settings if has_one else settings.model_copy(update={"models": [*offered, "parakeet"]})
