"""This module keeps a quicker form of the speech detector in the model cache, as building it is slow."""

from functools import cache
from pathlib import Path

import structlog

from stenopool_worker.audio.speech import PUBLISHED_DETECTOR
from stenopool_worker.engines.cache import CheckpointFormat, ModelCache, ProgressCallback

_GRAPH_FILE = "detector.onnx"

log = structlog.get_logger()


@cache
def fetch_speech_detector(model_cache: Path) -> Path:
    """Return the graph. A worker that only prepares has never needed a cache that it can write to."""
    checkpoint = CheckpointFormat((), lambda folder: False, _convert)
    try:
        return (
            ModelCache(model_cache).convert(PUBLISHED_DETECTOR.stem, PUBLISHED_DETECTOR, checkpoint)
            / _GRAPH_FILE
        )
    except OSError as error:
        log.info("speech_detector_not_cached", cause=str(error))
        return PUBLISHED_DETECTOR


def _convert(source: Path, target: Path, on_progress: ProgressCallback) -> None:
    from stenopool_worker.engines.silero_graph import write_silero  # It imports onnx, which is slow to load.

    write_silero(source, target / _GRAPH_FILE)
