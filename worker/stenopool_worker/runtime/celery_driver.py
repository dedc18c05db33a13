"""This driver runs a worker in a fleet. Each of its Celery tasks answers one ticket by draining a queue."""

import gc
import os
import signal
import threading
from collections.abc import Callable

import structlog
from celery import signals

from stenopool.pipeline.broker import celery_app
from stenopool.pipeline.tickets import TASK_NAME, LocalTickets
from stenopool.settings import Settings
from stenopool_worker.runtime.thread_driver import answer_tickets
from stenopool_worker.runtime.worker import Worker

log = structlog.get_logger()


def run_on_celery(
    worker: Worker, settings: Settings, fallback: LocalTickets, beside_stop: Callable[[], None]
) -> None:
    """Work until a signal or a fault, and then end the process. `beside_stop` runs while the worker stops."""
    app = celery_app(settings)

    @app.task(name=TASK_NAME)
    def work(queue: str) -> None:
        worker.drain_queue(queue)

    def drain_and_exit() -> None:
        worker.must_stop.wait()
        try:
            (other := threading.Thread(target=beside_stop)).start()
            worker.stop(settings.grace_seconds)
            other.join()
            log.info("worker_stopped", worker=worker.id, fault=worker.restart_cause)
        finally:
            # Celery would wait without end for a hung thread or a frozen Redis, and tickets are expendable.
            os._exit(1 if worker.restart_cause else 0)

    # The worker can take steps before Celery has set its own handler, which then sends the signal below.
    signal.signal(signal.SIGTERM, lambda *_: worker.must_stop.set())
    signals.worker_shutting_down.connect(lambda **_: worker.must_stop.set(), weak=False)
    # Celery leaves the logging configuration alone if this signal has any receiver.
    signals.setup_logging.connect(lambda **_: None, weak=False)
    drain = threading.Thread(target=drain_and_exit, name="drain", daemon=True)
    drain.start()
    gc.freeze()  # A listing causes many full collections, and each would otherwise walk every module.
    worker.start()
    answer_tickets(worker, fallback)
    log.info("worker_ready", worker=worker.id, queues=list(worker.queues))
    try:
        # The pool uses threads, because the model is loaded already and CUDA does not survive a fork.
        app.worker_main(
            [
                *("--quiet", "worker", "--pool=threads", f"--concurrency={sum(worker.threads.values())}"),
                *("--without-gossip", "--without-mingle", "--without-heartbeat"),
                *(f"--hostname={worker.id}", f"--queues={','.join(worker.queues)}"),
            ]
        )
    finally:
        if not worker.must_stop.is_set():
            worker.request_restart("celery_stopped")
        drain.join()
