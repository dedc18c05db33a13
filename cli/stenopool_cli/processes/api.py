"""This module starts the API and, if there is no Redis, workers beside it in the same process."""

import gc
import signal
import socket
import sys
import threading
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import uvicorn
from fastapi import FastAPI

from stenopool.errors import StenopoolError
from stenopool.pipeline.tickets import LocalTickets, RedisTickets
from stenopool.settings import Settings
from stenopool.storage import open_storage
from stenopool_api.app import create_app
from stenopool_api.auth.identity import is_loopback
from stenopool_cli.console.terminal import print_message
from stenopool_cli.processes.probes import Probes, listen
from stenopool_cli.processes.startup import open_ledger

if TYPE_CHECKING:
    from stenopool_worker.runtime.worker import Worker

_CLOSE_SECONDS = 10


class _Server(uvicorn.Server):
    def __init__(self, app: FastAPI, proxies: list[str]) -> None:
        how: dict[str, Any] = {"timeout_graceful_shutdown": _CLOSE_SECONDS, "forwarded_allow_ips": proxies}
        super().__init__(uvicorn.Config(app, log_config=None, **how))
        self._watcher = app.state.backend.watcher

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """End the requests that stream a job's events, because Uvicorn would wait for them forever."""
        self._watcher.close()
        await super().shutdown(sockets)


def serve_api(settings: Settings, host: str, port: int, *, wait: bool = False) -> None:
    probes = Probes(settings)
    tickets = RedisTickets(settings) if settings.redis_url else LocalTickets()
    ledger, storage = open_ledger(settings, tickets, wait=wait), open_storage(settings)
    if not (settings.api_key or settings.oidc_issuer or is_loopback(host) or ledger.tenants.any_key()):
        message = f"Set STENOPOOL_API_KEY, or create a key, to listen on {host}. Only loopback needs none."
        raise StenopoolError("invalid_setting", message)
    if isinstance(tickets, LocalTickets):
        from stenopool_worker.local.offline import with_fetched_models

        settings = with_fetched_models(settings)
    app = create_app(settings, ledger, storage)
    app.state.backend.write_check.repeat_in_background()
    server = _Server(app, settings.trusted_proxies)
    probes.metrics = app.state.backend.metrics
    probes.ready = lambda: server.started and not server.should_exit
    workers: list[Worker] = []
    with ExitStack() as stack:
        if isinstance(tickets, LocalTickets):
            from stenopool_cli.console.models import load_engine_with_progress
            from stenopool_cli.processes.child_workers import ChildWorkers, work_on_one_machine
            from stenopool_worker.runtime.crash_record import CrashRecord
            from stenopool_worker.runtime.thread_driver import run_workers_on_threads

            crashes = CrashRecord(settings)
            crashes.report_earlier_crashes(ledger)
            engines = {model: load_engine_with_progress(settings, model) for model in settings.offered_models}
            parts = settings, ledger, storage, tickets, engines
            workers = stack.enter_context(run_workers_on_threads(*parts, on_made=crashes.begin))
            for model, engine in engines.items():
                stack.enter_context(ChildWorkers(settings, model, engine, work_on_one_machine))
        for worker in workers:
            threading.Thread(target=_stop_with, args=(worker, server), daemon=True).start()
        listener, shown_host = listen(host, port), f"[{host}]" if ":" in host else host
        print_message(f"Listening on http://{shown_host}:{listener.getsockname()[1]}")
        # Uvicorn raises SIGTERM again after its shutdown. Exiting by an exception lets the workers stop.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        gc.freeze()  # A full collection would otherwise walk every imported module, while requests wait.
        server.run([listener])
    if faults := [worker.restart_cause for worker in workers if worker.restart_cause]:
        message = f"The worker had to stop ({faults[0]}). Start the server again."
        raise StenopoolError("worker_stopped", message)


def _stop_with(worker: "Worker", server: uvicorn.Server) -> None:
    worker.must_stop.wait()
    server.should_exit = True
