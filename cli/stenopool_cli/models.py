"""Models at the terminal: listing, pulling and loading."""

from pathlib import Path
from typing import TYPE_CHECKING

import typer
from rich.filesize import decimal

from stenopool.settings import Settings
from stenopool_cli.console.terminal import print_message, progress_bar
from stenopool_worker.engines.cache import SIZES, ModelCache, hub_id

if TYPE_CHECKING:
    from stenopool_worker.engines.interface import Engine


def show_models(settings: Settings) -> None:
    cached = dict(ModelCache(settings.model_cache).listing())
    rows = {size: cached.pop(hub_id(size), None) for size in SIZES} | cached
    width = max(map(len, rows))
    for name, size in rows.items():
        typer.echo(f"{name:{width}}  {f'cached, {decimal(size)}' if size else 'not pulled'}")


def fetch_model(settings: Settings, name: str) -> Path:
    bar = progress_bar()
    task = bar.add_task(name, total=1)

    def show(share: float) -> None:
        if not share:  # Not before, since the download draws its own bars.
            print_message(f"Converting {name}, once.")
            bar.start()
        bar.update(task, completed=share)

    try:
        return ModelCache(settings.model_cache).fetch(name, show)
    finally:
        bar.stop()


def load_engine(settings: Settings, name: str, *, warm: bool = True) -> "Engine":
    from stenopool_worker.engines.whisper.device import choose_device
    from stenopool_worker.engines.whisper.engine import WhisperEngine

    device = choose_device(settings.device, settings.batch_size)
    engine = WhisperEngine(name, fetch_model(settings, name), device)
    if warm:
        engine.warm_up()
    return engine
