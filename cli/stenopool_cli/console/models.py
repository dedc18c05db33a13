"""This module loads the engine of a command. The model cache shows the progress of any download itself."""

from stenopool.settings import Settings
from stenopool_worker.engines.interface import Engine


def load_engine_with_progress(settings: Settings, name: str, *, warm: bool = True) -> Engine:
    # The import is here so that a worker that does not transcribe loads no model runtime.
    from stenopool_worker.engines.registry import load_engine, warm_up

    engine = load_engine(settings, name)
    if warm and engine.device != "cuda":  # On a GPU, `load_engine` has already run the model once.
        warm_up(engine)
    return engine
