"""This module halves the inference batch when memory runs out, and remembers that across a restart."""

import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path

from stenopool.settings import Settings
from stenopool_worker.engines.interface import Engine

# Another program may have taken the memory only for a while, so a later start tries the full size again.
_KEPT_SECONDS = 24 * 3600


def reduce_batch_size(settings: Settings, model: str, engine: Engine, failed_size: int) -> None:
    engine.inference_batch_size = max(min(engine.inference_batch_size, failed_size // 2), 1)
    path = _path(settings, model, engine)
    with suppress(OSError):  # Without the file, a new process just has to find the size again.
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(str(engine.inference_batch_size))


def restore_batch_size(settings: Settings, model: str, engine: Engine) -> None:
    path = _path(settings, model, engine)
    with suppress(OSError, ValueError):
        if time.time() - path.stat().st_mtime < _KEPT_SECONDS:
            engine.inference_batch_size = min(engine.inference_batch_size, int(path.read_text()))


def _path(settings: Settings, model: str, engine: Engine) -> Path:
    """Return a file for this model, card and setting, so that changing any of them starts afresh."""
    key = ascii([model, engine.device, os.environ.get("CUDA_VISIBLE_DEVICES"), settings.batch_size])
    return settings.home.expanduser() / "batch-sizes" / hashlib.sha256(key.encode()).hexdigest()[:16]
