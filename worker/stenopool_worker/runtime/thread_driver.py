"""This driver runs workers on one machine, on threads that take their tickets from within the process."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from stenopool.job import ROLES
from stenopool.ledger import Ledger
from stenopool.pipeline.step_kinds import Role
from stenopool.pipeline.tickets import LocalTickets
from stenopool.settings import Settings
from stenopool.storage import Storage
from stenopool_worker.engines.interface import Engine
from stenopool_worker.runtime.worker import Worker

_CHECK_FOR_STOP_SECONDS = 0.2


@contextmanager
def run_workers_on_threads(
    settings: Settings,
    ledger: Ledger,
    storage: Storage,
    tickets: LocalTickets,
    engines: Mapping[str, Engine],
    roles: Sequence[Role] = tuple(ROLES),
    *,
    indexes: bool = True,
    on_made: Callable[[list[str]], None] = lambda worker_ids: None,
) -> Iterator[list[Worker]]:
    """Run a worker for each model until the block ends. Only the first takes all these roles."""
    workers = [
        Worker(settings, ledger, storage, ["transcribe"] if position else roles, model, engine)
        for position, (model, engine) in enumerate(engines.items())
    ]
    on_made([worker.id for worker in workers])
    for worker in workers:
        worker.start(indexes=indexes)
        answer_tickets(worker, tickets)
    try:
        yield workers
    finally:
        for worker in workers:
            worker.must_stop.set()
            worker.stop(settings.grace_seconds)


def answer_tickets(worker: Worker, tickets: LocalTickets) -> None:
    """Have threads answer the tickets of each of the worker's queues, until it must stop."""
    for queue in worker.queues:
        _QueueThreads(worker, tickets, queue).keep_one_idle()


class _QueueThreads:
    """These threads answer one queue's tickets. A further one starts only when all the others are busy."""

    def __init__(self, worker: Worker, tickets: LocalTickets, queue: str) -> None:
        self._worker, self._tickets, self._queue = worker, tickets, queue
        self._kind = worker.queues[queue].name
        self._started = self._busy = 0
        self._counting = threading.Lock()

    def keep_one_idle(self, more_busy: int = 0) -> None:
        with self._counting:
            self._busy += more_busy
            if self._busy == self._started < self._worker.threads[self._kind]:
                self._started += 1
                self._worker.run_on_thread(self._answer, self._kind)

    def _answer(self) -> None:
        while not self._worker.must_stop.is_set():
            if self._tickets.take(self._queue, _CHECK_FOR_STOP_SECONDS):
                self.keep_one_idle(+1)
                self._worker.drain_queue(self._queue)
                self.keep_one_idle(-1)
