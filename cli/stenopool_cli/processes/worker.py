"""This module starts one of a fleet's workers."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from kombu.exceptions import KombuError
from redis import RedisError

from stenopool.errors import StenopoolError
from stenopool.pipeline.broker import check_redis
from stenopool.pipeline.step_kinds import Role
from stenopool.pipeline.tickets import RedisTickets
from stenopool.settings import AUTO, Settings
from stenopool.storage import open_storage
from stenopool_cli.console.logs import configure_logs
from stenopool_cli.console.models import load_engine_with_progress
from stenopool_cli.processes.child_workers import ChildWorkers
from stenopool_cli.processes.probes import Probes
from stenopool_cli.processes.startup import open_ledger
from stenopool_worker.engines.interface import Engine
from stenopool_worker.runtime.celery_driver import run_on_celery
from stenopool_worker.runtime.crash_record import CrashRecord
from stenopool_worker.runtime.worker import Worker


def run_fleet_worker(
    settings: Settings,
    roles: Sequence[Role],
    model: str,
    load: Callable[[Settings, str], Engine] = load_engine_with_progress,
    *,
    further_models: Sequence[str] = (),
    wait: bool = False,
) -> None:
    """Run a worker. Each of `further_models` is served by a child process, with the role `transcribe`."""
    if not settings.redis_url:
        remedy = "On one machine, `stenopool serve` does the work itself."
        raise StenopoolError("invalid_setting", f"A worker needs STENOPOOL_REDIS_URL. {remedy}")
    if model == AUTO:
        remedy = "Start workers for each model on offer, and `auto` chooses among them."
        raise StenopoolError("invalid_setting", f"A worker runs one model. {remedy}")
    probes = Probes(settings)
    tickets, crashes = RedisTickets(settings), CrashRecord(settings)
    with suppress(KombuError, RedisError, OSError):  # A worker can start while Redis is down.
        check_redis(settings)
    ledger = open_ledger(settings, tickets, wait=wait)
    crashes.report_earlier_crashes(ledger)
    if "transcribe" in roles and further_models:
        _fetch_all(settings, [model, *further_models])
    engine = load(settings, model) if "transcribe" in roles else None
    worker = Worker(settings, ledger, open_storage(settings), roles, model, engine)
    crashes.begin([worker.id])
    probes.live, probes.ready = worker.is_live, worker.is_ready
    further = ChildWorkers(settings, model, engine, _work_in_child, further_models if engine else ())
    run_on_celery(worker, settings, tickets.fallback, beside_stop=further.stop)


def _fetch_all(settings: Settings, models: Sequence[str]) -> None:
    """Fetch the models here, so that a missing one stops the worker and does not fail a child for ever."""
    from stenopool_worker.engines.registry import fetch_model
    from stenopool_worker.local.offline import with_remedy

    try:
        for model in models:
            fetch_model(settings, model)
    except StenopoolError as error:
        raise with_remedy(error) from None


def _work_in_child(settings: Settings, model: str) -> None:
    configure_logs()
    run_fleet_worker(settings, ["transcribe"], model, wait=True)
