"""This module finds the two models for speakers, and downloads each once if it is on the hub."""

import shutil
from functools import cache
from pathlib import Path
from threading import Lock

from stenopool.errors import StenopoolError
from stenopool.settings import Settings
from stenopool_worker.engines.cache import CheckpointFormat, ModelCache
from stenopool_worker.speakers.diarizer import Diarizer

_GRAPH = "model.onnx"
_PATTERNS = (_GRAPH, f"onnx/{_GRAPH}")
# This repository holds many networks, so one is named, at the revision whose contents are known.
_PINNED = {
    "csukuangfj/speaker-embedding-models": (
        "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
        "0743f301363dec56491a490f6d6cbc9d67f9a3bf",
    )
}
_SETTINGS = ("segmentation_model", "embedding_model")

_loading = Lock()


def are_speaker_models_cached(settings: Settings) -> bool:
    names = (getattr(settings, setting) for setting in _SETTINGS)
    return all(
        Path(name).expanduser().exists() or ModelCache(settings.model_cache).has(name) for name in names
    )


def fetch_speaker_models(settings: Settings) -> list[Path]:
    return [_fetch(settings, setting) for setting in _SETTINGS]


def load_diarizer(settings: Settings) -> Diarizer:
    """Return the process's one diarizer, which several threads may call."""
    with _loading:
        return _load(*fetch_speaker_models(settings))


@cache
def _load(segmentation: Path, embedding: Path) -> Diarizer:
    try:
        return Diarizer(segmentation, embedding)
    except Exception as error:  # ONNX Runtime has a class of its own for each way in which a file is wrong.
        message = f"STENOPOOL_SEGMENTATION_MODEL or STENOPOOL_EMBEDDING_MODEL cannot be loaded: {error}"
        raise StenopoolError("invalid_model", message) from error


def _fetch(settings: Settings, setting: str) -> Path:
    name = getattr(settings, setting)
    try:
        if (local := Path(name).expanduser()).exists():
            return _graph_in(local) if local.is_dir() else local
        if name.count("/") != 1 or name.startswith((".", "/", "~")) or name.endswith(".onnx"):
            raise StenopoolError("model_unavailable", f"There is no file or folder {name}.")
        file, revision = _PINNED.get(name, (None, None))
        checkpoint = CheckpointFormat([file] if file else _PATTERNS, lambda _: False, _copy, revision)
        return ModelCache(settings.model_cache).fetch(name, checkpoint, lambda share: None) / _GRAPH
    except StenopoolError as error:
        remedy = f"STENOPOOL_{setting.upper()} takes a hub id, a folder or an ONNX file."
        raise StenopoolError(error.code, f"{error.message.rstrip('.')}. {remedy}", "speakers") from error


def _graph_in(folder: Path) -> Path:
    usual = [folder / pattern for pattern in _PATTERNS if (folder / pattern).exists()]
    if len(found := usual[:1] or list(folder.glob("*.onnx"))) != 1:
        raise StenopoolError("invalid_model", f"{folder} has no {_GRAPH}, and no other single ONNX file.")
    return found[0]


def _copy(source: Path, target: Path, on_progress: object) -> None:
    shutil.copyfile(_graph_in(source), target / _GRAPH)
    (target / "config.json").write_text("{}")  # The cache lists a model by this.
