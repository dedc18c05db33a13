"""Assemble a worker for either driver."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from stenopool.errors import StenopoolError
from stenopool.job import ROLES, Role
from stenopool.ledger import Ledger
from stenopool.pipeline.tickets import LocalTickets, RedisTickets
from stenopool.settings import Settings
from stenopool.storage import Storage, open_storage
from stenopool_cli.models import load_engine
from stenopool_cli.processes.startup import Probes, open_ledger
from stenopool_worker.engines.interface import Engine
from stenopool_worker.runtime.thread_driver import run_on_threads
from stenopool_worker.runtime.worker import Worker


def run_fleet_worker(
    settings: Settings,
    roles: Sequence[Role],
    model: str,
    load: Callable[[Settings, str], Engine] = load_engine,
    *,
    wait: bool = False,
) -> None:
    from stenopool_worker.runtime.celery_driver import run_on_celery

    if not settings.redis_url:
        message = (
            "A worker needs STENOPOOL_REDIS_URL. On one machine, `stenopool serve` does the work itself."
        )
        raise StenopoolError("invalid_setting", message)
    probes = Probes(settings)
    ledger = open_ledger(settings, wait=wait)
    engine = load(settings, model) if "transcribe" in roles else None
    worker = Worker(
        settings, ledger, open_storage(settings), RedisTickets(settings.redis_url), roles, model, engine
    )
    probes.live, probes.ready = worker.is_live, worker.is_ready
    run_on_celery(worker, settings.redis_url, settings.grace_seconds)


@contextmanager
def run_workers_on_threads(
    settings: Settings, ledger: Ledger, storage: Storage, tickets: LocalTickets, engines: Mapping[str, Engine]
) -> Iterator[list[Worker]]:
    """A worker on threads for each model. The first also prepares and delivers."""
    workers = [
        Worker(settings, ledger, storage, tickets, ["transcribe"] if position else list(ROLES), model, engine)
        for position, (model, engine) in enumerate(engines.items())
    ]
    for worker in workers:
        run_on_threads(worker, tickets)
    try:
        yield workers
    finally:
        for worker in workers:
            worker.must_stop.set()
            worker.stop(settings.grace_seconds)
