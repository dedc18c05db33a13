"""A worker: it claims steps and runs them. A driver brings the threads and the tickets."""

import secrets
import socket
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import psutil
import structlog
from structlog.contextvars import bind_contextvars, clear_contextvars

from stenopool.errors import Unavailable
from stenopool.job import ROLES, Kind, Role
from stenopool.ledger import Ledger
from stenopool.ledger.queue.claim import Claim
from stenopool.ledger.queue.leases import HANDED_BACK, StepFailure
from stenopool.pipeline.tickets import Tickets, queue_name
from stenopool.settings import Settings
from stenopool.storage import Storage
from stenopool_worker.engines.interface import Engine, EngineBroken
from stenopool_worker.metrics import EngineMetrics
from stenopool_worker.runtime.active_claims import ActiveClaims
from stenopool_worker.runtime.maintenance import GarbageCollector, LeaseReaper
from stenopool_worker.steps.clean import clean
from stenopool_worker.steps.context import StepContext
from stenopool_worker.steps.convert import convert
from stenopool_worker.steps.export import export
from stenopool_worker.steps.fetch import fetch
from stenopool_worker.steps.listing import list_batch
from stenopool_worker.steps.notify import notify
from stenopool_worker.steps.prepare import Prepare
from stenopool_worker.steps.transcribe import Transcribe

# Far below Celery's visibility timeout, after which Redis would hand the same ticket out again.
_SPELL_SECONDS = 60
_TICKET_SECONDS = 1
_TIDY_SECONDS = 10
_UNWATCHED_SECONDS = 60
# Each kind has threads of its own, so that a slow server holds up nothing but its like.
_SLOTS: dict[Kind, int] = {
    "list": 1,
    "fetch": 4,
    "prepare": 2,
    "convert": 1,
    "export": 4,
    "notify": 8,
    "clean": 2,
}
_OWNERS: dict[Kind, str] = {"list": "batches", "notify": "webhooks"}
_HUNG = StepFailure("stalled", "The step made no progress, so its worker exited.", backs_off=False)

log = structlog.get_logger()


class Worker:
    def __init__(
        self,
        settings: Settings,
        ledger: Ledger,
        storage: Storage,
        tickets: Tickets,
        roles: Sequence[Role],
        model: str,
        engine: Engine | None,
    ) -> None:
        self.id = f"{socket.gethostname()}-{secrets.token_hex(4)}"
        self.roles = list(dict.fromkeys(roles))
        slots = _SLOTS | {"transcribe": engine.slots if engine else 0}
        self.slots = {kind: slots[kind] for role in roles for kind in ROLES[role]}
        self.queues = {queue_name(kind, model): kind for kind in self.slots}
        self.must_stop = threading.Event()
        self.fault: str | None = None  # Why the process has to be replaced.
        self._settings, self._ledger, self._storage, self._tickets = settings, ledger, storage, tickets
        self._model, self._engine = model, engine
        self._steps: dict[Kind, Callable[[StepContext, list[Claim]], None]] = {
            "list": list_batch,
            "fetch": fetch,
            "prepare": Prepare(),
            "convert": convert,
            "export": export,
            "notify": notify,
            "clean": clean,
        }
        self._meter, self._reported_seconds = EngineMetrics(model, engine.replicas) if engine else None, 0.0
        if engine and self._meter:
            self._steps["transcribe"] = Transcribe(engine, self._meter)
        self._free = {kind: threading.Semaphore(count) for kind, count in self.slots.items()}
        self._active_claims = ActiveClaims()
        self._stopped = threading.Event()
        self._watched_at: float | None = None

    def is_ready(self) -> bool:
        return self._watched_at is not None and not self.must_stop.is_set()

    def is_live(self) -> bool:
        """A step that hangs makes the worker exit by itself, so this only watches the watch."""
        late = self._watched_at and time.monotonic() - self._watched_at > _UNWATCHED_SECONDS
        return self._stopped.is_set() or not late

    def start(self) -> None:
        """Every worker runs every timer, so the fleet has no singleton to keep alive."""
        with suppress(Unavailable):
            self._heartbeat()
        lease = self._settings.lease_seconds
        self._every(lease / 4, self._heartbeat)
        self._every(_TICKET_SECONDS, self._send_tickets)
        self._every(1, self._watch)
        self._every(min(lease / 4, 2), LeaseReaper(self._ledger, lease))
        if "deliver" in self.roles:
            self._every(
                _TIDY_SECONDS, GarbageCollector(self._ledger, self._storage, self._settings.retention_days)
            )

    def stop(self, grace_seconds: float) -> None:
        """Finish what is in hand or, when time is up, hand it back at no cost in attempts."""
        unfinished = self._active_claims.close(0 if self.fault == _HUNG.cause else grace_seconds)
        self._stopped.set()
        with suppress(Unavailable):  # Then the leases expire.
            self._ledger.leases.release(self._active_claims.still_for(self._settings.stall_seconds), _HUNG)
            self._ledger.leases.release(unfinished, HANDED_BACK)
            self._report()
            self._ledger.workers.forget(self.id)

    def drain_queue(self, queue: str) -> None:
        """Answer a ticket: work on this queue until it is empty, or for a bounded time."""
        kind = self.queues[queue]
        if not self._free[kind].acquire(blocking=False):
            return  # The busy threads will come to that work.
        try:
            until = time.monotonic() + _SPELL_SECONDS
            while self._work_once(kind) and time.monotonic() < until:
                pass
        except Unavailable as error:
            log.warning("claim_failed", worker=self.id, message=error.message)
        finally:
            self._free[kind].release()

    def _work_once(self, kind: Kind) -> bool:
        engine = self._engine if kind == "transcribe" else None
        limit, shares = (engine.batch_size, engine.replicas) if engine else (1, 1)
        claim = partial(self._ledger.leases.claim, kind, self._model_for(kind), self.id, limit, shares)
        with self._active_claims.hold(claim) as group:
            if not group.claims:
                return False
            self._tickets.send(kind, self._model)  # More may wait, for an idle thread or worker.
            context = StepContext(self._settings, self._ledger, self._storage, self._tickets, group.alive)
            owners, started = sorted({claim.owner for claim in group.claims}), time.monotonic()
            bind_contextvars(worker=self.id, kind=kind, **{_OWNERS.get(kind, "jobs"): owners})
            try:
                self._steps[kind](context, group.claims)
                log.info("step_done", steps=len(group.claims), seconds=round(time.monotonic() - started, 3))
            except Exception as error:
                if isinstance(error, EngineBroken):
                    self.request_restart("engine_broken")
                context.fail(group.claims, error)
            finally:
                clear_contextvars()
            return not self.must_stop.is_set()

    def _model_for(self, kind: Kind) -> str | None:
        return self._model if kind == "transcribe" else None

    def _heartbeat(self) -> None:
        if claims := self._active_claims.claims():
            self._ledger.leases.renew(claims)
        self._report()

    def _report(self) -> None:
        if not self._engine or not self._meter:
            self._ledger.workers.report(self.id, self.roles, None, None)
            return
        done, told = self._meter.audio_seconds, (self._model, self._engine.device, self._meter.speed())
        self._ledger.workers.report(self.id, self.roles, *told, done - self._reported_seconds)
        self._reported_seconds = done

    def _send_tickets(self) -> None:
        """Redis may have lost them all."""
        for kind in self.slots:
            if self._ledger.leases.waiting(kind, self._model_for(kind)):
                self._tickets.send(kind, self._model)

    def _watch(self) -> None:
        """Nothing interrupts a hung native call, and the heartbeat would renew its lease for ever."""
        self._watched_at = time.monotonic()
        if self._active_claims.still_for(self._settings.stall_seconds):
            self.request_restart(_HUNG.cause)
        limit = self._settings.max_memory_bytes
        if limit and psutil.Process().memory_info().rss > limit:
            self.request_restart("memory_limit")

    def request_restart(self, fault: str) -> None:
        if not self.fault:
            log.error("worker_must_restart", worker=self.id, cause=fault)
            self.fault = fault
            self.must_stop.set()

    def _every(self, seconds: float, chore: Callable[[], None]) -> None:
        def repeat() -> None:
            bind_contextvars(worker=self.id)
            while not self._stopped.is_set():
                try:
                    chore()
                except Unavailable as error:
                    log.warning("upkeep_failed", message=error.message)
                except Exception:
                    log.exception("upkeep_failed")
                self._stopped.wait(seconds)

        threading.Thread(target=repeat, daemon=True).start()
