"""This module runs the workers beside the calling process: one for each further GPU, or further model."""

import signal
import subprocess
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Self

import structlog

from stenopool.errors import StenopoolError
from stenopool.ledger import Ledger
from stenopool.pipeline.tickets import LocalTickets
from stenopool.settings import Settings
from stenopool.storage import open_storage
from stenopool_cli.console.logs import configure_logs, log_only_warnings
from stenopool_cli.console.models import load_engine_with_progress
from stenopool_cli.processes.child import result_of, start_child
from stenopool_worker.engines.cuda.driver import list_cards
from stenopool_worker.engines.interface import Engine
from stenopool_worker.runtime.crash_record import CrashRecord
from stenopool_worker.runtime.thread_driver import run_workers_on_threads

_RESTART_SECONDS = 2

log = structlog.get_logger()


class ChildWorkers:
    """Child workers are processes. One that ends is restarted, unless its GPU is unusable."""

    def __init__(
        self,
        settings: Settings,
        model: str,
        engine: Engine | None,
        work: Callable[[Settings, str], None],
        further_models: Sequence[str] = (),
    ) -> None:
        """Start a process for each further model and, if the engine is on a GPU, for each further GPU."""
        own = settings.model_copy(update={"metrics_port": None})
        on_card = own.model_copy(update={"device": "cuda"}) if settings.device == "auto" else own
        self._children: dict[str, subprocess.Popen[bytes]] = {}
        self._stopping, self._starting = threading.Event(), threading.Lock()
        cards = list_cards()[1:] if engine and engine.device == "cuda" else []
        children = [
            *((f"GPU {card.number}", partial(work, on_card, model), card.number) for card in cards),
            *((f"The model {other}", partial(work, own, other), None) for other in further_models),
        ]
        self._threads = [threading.Thread(target=self._supervise, args=one, daemon=True) for one in children]
        for thread in self._threads:
            thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        """Have each process finish its steps or hand them back, as any worker does on SIGTERM."""
        with self._starting:
            self._stopping.set()
        for child in self._children.values():
            child.terminate()
        for thread in self._threads:
            thread.join()

    def _supervise(self, name: str, work: Callable[[], None], card: int | None) -> None:
        while True:
            with self._starting:
                if self._stopping.is_set():
                    return
                child = self._children[name] = start_child(work, card)
            try:
                result_of(child)
            except StenopoolError as error:
                if error.code == "no_gpu":
                    log.warning("gpu_unusable", notice=f"{name} is left out. {error.message}")
                    return
                if not self._stopping.is_set():
                    log.warning("card_worker_ended", message=f"{name}: {error.message}")
            self._stopping.wait(_RESTART_SECONDS)


def work_on_one_machine(settings: Settings, model: str, *, quiet: bool = False) -> None:
    (log_only_warnings if quiet else configure_logs)()
    # Local tickets do not reach other processes, so this worker finds its work by polling the ledger.
    engines, tickets = {model: load_engine_with_progress(settings, model)}, LocalTickets()
    ledger, storage = Ledger(settings, tickets), open_storage(settings)
    crashes = CrashRecord(settings)
    crashes.report_earlier_crashes(ledger)
    with run_workers_on_threads(
        settings, ledger, storage, tickets, engines, ["transcribe"], on_made=crashes.begin
    ) as (worker,):
        signal.signal(signal.SIGTERM, lambda *_: worker.must_stop.set())
        worker.must_stop.wait()
