"""A worker claims steps and runs their handlers. A driver gives it its threads and its tickets."""

import secrets
import socket
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pkgutil import resolve_name

import psutil
import structlog
from structlog.contextvars import bind_contextvars, clear_contextvars

from stenopool.errors import Unavailable
from stenopool.ledger import Ledger
from stenopool.ledger.queue.failures import HANDED_BACK, StepFailure
from stenopool.ledger.queue.scheduling import ROTATING_RECORDINGS
from stenopool.network.http import Cancelled
from stenopool.pipeline.step_kinds import STEP_KINDS, Role, StepKind, queue_name
from stenopool.settings import Settings
from stenopool.storage import Storage
from stenopool_worker.engines.device import usable_cores
from stenopool_worker.engines.interface import Engine, EngineBroken, PromptedEngine
from stenopool_worker.metrics import EngineMetrics
from stenopool_worker.runtime.active_claims import ActiveClaims
from stenopool_worker.runtime.maintenance import GarbageCollector, LeaseReaper
from stenopool_worker.runtime.step_spans import bind_trace_ids, record_spans
from stenopool_worker.steps.context import StepContext
from stenopool_worker.steps.reduced_batch_size import restore_batch_size

# A task ends well within Celery's visibility timeout, after which Redis would hand its ticket out again.
_MAX_DRAIN_SECONDS = 60
_RESEND_TICKETS_SECONDS = 1
_COLLECT_GARBAGE_SECONDS = 10
_CLOSE_DECODERS_SECONDS = 2
INDEX_SECONDS, INDEX_PAUSE_SECONDS = 1, 1  # Indexing takes at most half of one core.
_WATCHDOG_LATE_SECONDS = 60
_STALLED = StepFailure("stalled", "The step made no progress, so its worker exited.", backs_off=False)

log = structlog.get_logger()


class Worker:
    def __init__(
        self,
        settings: Settings,
        ledger: Ledger,
        storage: Storage,
        roles: Sequence[Role],
        model: str,
        engine: Engine | None,
    ) -> None:
        self.id = f"{socket.gethostname()}-{secrets.token_hex(4)}"
        self.roles = list(dict.fromkeys(roles))
        kinds = [kind for kind in STEP_KINDS.values() if kind.role in roles]
        self.queues = {queue_name(kind.name, model): kind for kind in kinds}
        self.threads = {kind.name: _thread_count(kind, engine) for kind in kinds}
        if engine:
            restore_batch_size(settings, model, engine)
        self.must_stop = threading.Event()
        self.restart_cause: str | None = None  # A cause is set once the process has to be replaced.
        self._settings, self._ledger, self._storage = settings, ledger, storage
        self._model, self._engine = model, engine
        self._metrics = EngineMetrics(model, engine.replicas) if engine else None
        self._handlers: dict[str, Callable[[StepContext], None]] = {
            kind.name: resolve_name(f"stenopool_worker.steps.{kind.handler}") for kind in kinds
        }
        self._idle_threads = {name: threading.Semaphore(count) for name, count in self.threads.items()}
        self._active_claims = ActiveClaims()
        self._stopped = threading.Event()
        self._running: list[threading.Thread] = []
        self._watchdog_ran_at: float | None = None
        self._reported_audio_seconds = 0.0

    def drain_queue(self, queue: str) -> None:
        """Answer a ticket by running the queue's steps, until none is left or a minute has passed."""
        kind = self.queues[queue]
        if not self._idle_threads[kind.name].acquire(blocking=False):
            return  # The busy threads will come to that work.
        try:
            until = time.monotonic() + _MAX_DRAIN_SECONDS
            while self._claim_and_run(kind) and time.monotonic() < until:
                pass
        except Unavailable as error:
            log.warning("claim_failed", worker=self.id, message=error.message)
        finally:
            self._idle_threads[kind.name].release()

    def _claim_and_run(self, kind: StepKind) -> bool:
        """Run the next step, or the next inference batch of them, and say whether to look for more."""
        engine = self._engine if kind.uses_engine else None
        limit, replicas = (engine.inference_batch_size, engine.replicas) if engine else (1, 1)
        claim = partial(self._ledger.leases.claim, kind.name, self._model_for(kind), self.id, limit, replicas)
        has_room = partial(self._active_claims.has_room, kind, self.threads[kind.name])
        with self._active_claims.hold(kind, partial(claim, has_room)) as group:
            if not group.claims:
                return False
            resources = self._settings, self._ledger, self._storage, engine, self._metrics
            signals, on_card = (group.report_progress, group.is_void), _is_on_card(self._engine)
            self._run(kind, StepContext(group.claims, *resources, *signals, feeds_a_card=on_card))
            return not self.must_stop.is_set()

    def _run(self, kind: StepKind, context: StepContext) -> None:
        first, started = context.claims[0], time.monotonic()
        owners = sorted({claim.owner for claim in context.claims})
        bind_contextvars(worker=self.id, kind=kind.name, **{kind.belongs_to: owners})
        bind_trace_ids(context.claims)
        try:
            if kind.on_last_failure == "fail_job" and first.job.state == "queued":
                context.retry_on_outage(partial(self._ledger.commits.start_job, first))
            self._handlers[kind.name](context)
            log.info("step_done", steps=len(context.claims), seconds=round(time.monotonic() - started, 3))
        except Cancelled:
            log.info("step_cancelled")
        except Exception as error:
            if isinstance(error, EngineBroken):
                self.request_restart("engine_broken")
            context.fail(context.claims, error)
        finally:
            record_spans(context.claims, self.id, time.monotonic() - started)
            clear_contextvars()

    def _model_for(self, kind: StepKind) -> str | None:
        return self._model if kind.uses_engine else None

    def start(self, *, indexes: bool = True) -> None:
        """Start the timers. Every worker runs them all, so the fleet depends on no single process.

        `indexes` is false for a ledger that nobody can search, such as that of one local run.
        """
        with suppress(Unavailable):
            self._heartbeat()
            if isinstance(self._engine, PromptedEngine):
                self._ledger.tokenizers.save(self._model, self._engine.tokenizer_definition())
        lease = self._settings.lease_seconds
        self._every(lease / 4, self._heartbeat)
        self._every(_RESEND_TICKETS_SECONDS, self._resend_tickets)
        self._every(1, self._watchdog)
        self._every(1, self._end_void_calls)
        self._every(min(lease / 4, 2), LeaseReaper(self._ledger, lease))
        if "prepare" in self.roles:
            close_ended = resolve_name("stenopool_worker.steps.prepare:close_ended_recordings")
            self._every(_CLOSE_DECODERS_SECONDS, partial(close_ended, self._ledger))
        if "deliver" in self.roles:
            collector = GarbageCollector(self._ledger, self._storage, self._settings)
            self._every(_COLLECT_GARBAGE_SECONDS, collector)
        if "deliver" in self.roles and indexes:
            self._every(INDEX_PAUSE_SECONDS, partial(self._ledger.indexing.catch_up, INDEX_SECONDS))

    def run_on_thread(self, work: Callable[[], None], name: str | None = None) -> None:
        self._running.append(threading.Thread(target=work, name=name, daemon=True))
        self._running[-1].start()

    def join(self) -> None:
        """Wait for a stopped worker's threads. Python aborts if one is still inside a model at exit.

        The process may live on, so the recordings that the worker had open are closed too.
        """
        for thread in self._running:
            thread.join()
        if "prepare" in self.roles:
            resolve_name("stenopool_worker.steps.prepare:close_all_recordings")(self._ledger)

    def stop(self, grace_seconds: float) -> None:
        """Finish the running steps or, when time is up, hand them back at no cost in attempts."""
        unfinished = self._active_claims.close(0 if self.restart_cause == _STALLED.cause else grace_seconds)
        self._stopped.set()
        with suppress(Unavailable):  # If the ledger is down, the leases simply expire.
            self._ledger.leases.release(self._active_claims.stalled(self._settings.stall_seconds), _STALLED)
            self._ledger.leases.release(unfinished, HANDED_BACK)
            self._report()
            self._ledger.workers.forget(self.id)

    def request_restart(self, cause: str) -> None:
        """Ask the driver to stop this worker, so that its supervisor starts a new process."""
        if not self.restart_cause:
            log.error("worker_must_restart", worker=self.id, cause=cause)
            self.restart_cause = cause
            self.must_stop.set()

    def is_ready(self) -> bool:
        return self._watchdog_ran_at is not None and not self.must_stop.is_set()

    def is_live(self) -> bool:
        """Say whether the watchdog still runs. If it does, it deals with a step that hangs."""
        late = self._watchdog_ran_at and time.monotonic() - self._watchdog_ran_at > _WATCHDOG_LATE_SECONDS
        return self._stopped.is_set() or not late

    def _heartbeat(self) -> None:
        if claims := self._active_claims.claims():
            self._ledger.leases.renew(claims)
        self._report()

    def _report(self) -> None:
        """Tell the ledger that this worker is alive, what it serves, and how fast it is."""
        report = partial(self._ledger.workers.report, self.id, self.roles)
        if not self._engine or not self._metrics:
            report(None, None)
            return
        total = self._metrics.audio_seconds
        report(self._model, self._engine.device, self._metrics.speed(), total - self._reported_audio_seconds)
        self._reported_audio_seconds = total

    def _resend_tickets(self) -> None:
        for kind in self.queues.values():
            self._ledger.leases.wake_if_work_waits(kind.name, self._model_for(kind))

    def _end_void_calls(self) -> None:
        """End the downloads and webhooks whose jobs were cancelled or deleted, to free their threads."""
        if groups := self._active_claims.calling_out():
            void = self._ledger.leases.void([claim for group in groups for claim in group.claims])
            for group in groups:
                if group.claims[0] in void:
                    group.is_void.set()

    def _watchdog(self) -> None:
        """Ask for a restart if a step hangs or memory is past its limit.

        Nothing can interrupt a hung native call, and the heartbeat would renew its lease for ever.
        """
        self._watchdog_ran_at = time.monotonic()
        if self._active_claims.stalled(self._settings.stall_seconds):
            self.request_restart(_STALLED.cause)
        limit = self._settings.max_memory_bytes
        if limit and psutil.Process().memory_info().rss > limit:
            self.request_restart("memory_limit")

    def _every(self, seconds: float, task: Callable[[], object]) -> None:
        def repeat() -> None:
            bind_contextvars(worker=self.id)
            while not self._stopped.is_set():
                try:
                    task()
                except Unavailable as error:
                    log.warning("upkeep_failed", message=error.message)
                except Exception:
                    log.exception("upkeep_failed")
                self._stopped.wait(seconds)

        self.run_on_thread(repeat)


def _is_on_card(engine: Engine | None) -> bool:
    return engine is not None and engine.device == "cuda"


def _thread_count(kind: StepKind, engine: Engine | None) -> int:
    if kind.threads is None:
        return engine.threads if engine else 0
    if kind.threads == "each core":
        return usable_cores()
    if kind.makes == "windows" and _is_on_card(engine):  # A card outruns several cores.
        return max(kind.threads, min(usable_cores() // 2, ROTATING_RECORDINGS))
    return kind.threads
