"""This module starts the command's backend on this machine, with a worker on every GPU."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from stenopool.options import JobOptions
from stenopool.settings import Settings
from stenopool_cli.console.models import load_engine_with_progress
from stenopool_cli.console.terminal import print_message
from stenopool_cli.processes.child_workers import ChildWorkers, work_on_one_machine
from stenopool_worker.engines.interface import Engine
from stenopool_worker.local.runner import LocalRunner


@contextmanager
def local_backend(
    settings: Settings,
    folder: Path,
    jobs: Mapping[str, JobOptions],
    kept: Callable[[str], Engine] | None = None,
) -> Iterator[LocalRunner]:
    """Yield a runner for these jobs, which are given as the options of each idempotency key."""
    # A warm-up keeps a broken device from taking other workers' steps, and here there are no others.
    load = kept or partial(load_engine_with_progress, settings, warm=False)
    runner = LocalRunner(settings, load, _start_card_workers)
    for options in jobs.values():
        runner.check(options)
    with runner.running(folder, joins=bool(kept)):
        if runner.resume(jobs.keys()):
            print_message("Going on from an interrupted run.")
        yield runner


def _start_card_workers(stack: ExitStack, settings: Settings, model: str, engine: Engine) -> None:
    stack.enter_context(ChildWorkers(settings, model, engine, partial(work_on_one_machine, quiet=True)))
