"""This module fetches and loads models with a progress bar for their conversion."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stenopool.settings import Settings
from stenopool_cli.console.terminal import print_message, progress_bar
from stenopool_worker.engines.cache import ProgressCallback
from stenopool_worker.engines.interface import Engine


def fetch_model_with_progress(settings: Settings, name: str) -> Path:
    from stenopool_worker.engines.registry import fetch_model

    with _conversion_bar(name) as on_progress:
        return fetch_model(settings, name, on_progress)


def load_engine_with_progress(settings: Settings, name: str, *, warm: bool = True) -> Engine:
    # This is imported here, so that a worker that does not transcribe loads no model runtime.
    from stenopool_worker.engines.registry import load_engine, warm_up

    with _conversion_bar(name) as on_progress:
        engine = load_engine(settings, name, on_progress)
    if warm and engine.device != "cuda":  # On a card it has already run, to show that the card works.
        warm_up(engine)
    return engine


@contextmanager
def _conversion_bar(name: str) -> Iterator[ProgressCallback]:
    bar = progress_bar()
    task = bar.add_task(name, total=1)

    def show(share: float) -> None:
        if not share:  # The bar starts only now, since the download draws bars of its own.
            print_message(f"Converting {name}, once.")
            bar.start()
        bar.update(task, completed=share)

    try:
        yield show
    finally:
        bar.stop()
