"""The driver for one machine: a thread for each of a worker's slots."""

import threading

from stenopool.pipeline.tickets import LocalTickets
from stenopool_worker.runtime.worker import Worker

_LOOK_UP_SECONDS = 0.2


def run_on_threads(worker: Worker, tickets: LocalTickets) -> None:
    """Start the worker and return. Its threads end once `must_stop` is set."""

    def answer(queue: str) -> None:
        while not worker.must_stop.is_set():
            if tickets.take(queue, _LOOK_UP_SECONDS):
                worker.drain_queue(queue)

    worker.start()
    for queue, kind in worker.queues.items():
        for _ in range(worker.slots[kind]):
            threading.Thread(target=answer, args=(queue,), name=kind, daemon=True).start()
