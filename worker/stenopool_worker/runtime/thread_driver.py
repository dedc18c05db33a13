"""This driver runs workers on one machine, on threads that take their tickets from within the process."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

from stenopool.job import ROLES, Role
from stenopool.ledger import Ledger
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
) -> Iterator[list[Worker]]:
    """Run a worker for each model until the block ends. The first takes these roles."""
    workers = [
        Worker(settings, ledger, storage, ["transcribe"] if position else roles, model, engine)
        for position, (model, engine) in enumerate(engines.items())
    ]
    for worker in workers:
        worker.start(indexes=indexes)
        _answer_tickets(worker, tickets)
    try:
        yield workers
    finally:
        for worker in workers:
            worker.must_stop.set()
            worker.stop(settings.grace_seconds)


def _answer_tickets(worker: Worker, tickets: LocalTickets) -> None:
    def answer(queue: str) -> None:
        while not worker.must_stop.is_set():
            if tickets.take(queue, _CHECK_FOR_STOP_SECONDS):
                worker.drain_queue(queue)

    for queue, kind in worker.queues.items():
        for _ in range(worker.threads[kind.name]):
            worker.run_on_thread(partial(answer, queue), kind.name)
