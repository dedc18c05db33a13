"""This module keeps a quicker form of the speech detector in the model cache, as building it is slow."""

from functools import cache
from pathlib import Path

import structlog

from stenopool_worker.audio.speech import PUBLISHED_DETECTOR
from stenopool_worker.engines.cache import CheckpointFormat, ModelCache

_GRAPH_FILE = "detector.onnx"

log = structlog.get_logger()


@cache
def fetch_speech_detector(model_cache: Path) -> Path:
    """Return the quicker graph, or the published one if the cache cannot be written."""
    checkpoint = CheckpointFormat((), lambda folder: False, _convert, is_instant=True)
    try:
        folder = ModelCache(model_cache).convert(PUBLISHED_DETECTOR.stem, PUBLISHED_DETECTOR, checkpoint)
    except OSError as error:
        log.info("speech_detector_not_cached", cause=str(error))
        return PUBLISHED_DETECTOR
    return folder / _GRAPH_FILE


def _convert(source: Path, target: Path, on_progress: object) -> None:
    from stenopool_worker.engines.silero_graph import write_silero  # onnx is slow to import.

    write_silero(source, target / _GRAPH_FILE)
