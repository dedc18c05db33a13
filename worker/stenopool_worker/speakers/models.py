"""This module finds the two models for speakers, and downloads each once if it is on the hub."""

import hashlib
import shutil
from functools import cache
from pathlib import Path
from threading import Lock

from stenopool.errors import StenopoolError
from stenopool.models.families import is_hub_id
from stenopool.settings import Settings
from stenopool_worker.engines.cache import CheckpointFormat, ModelCache
from stenopool_worker.speakers.diarizer import Diarizer

_GRAPH = "model.onnx"
_PATTERNS = (_GRAPH, f"onnx/{_GRAPH}")
# This repository holds many networks, so one file is named.
_CHOSEN_FILES = {
    "csukuangfj/speaker-embedding-models": ["3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx"]
}

_loading = Lock()


def fetch_speaker_models(settings: Settings) -> list[Path]:
    return [_fetch(settings, "segmentation_model"), _fetch(settings, "embedding_model")]


def load_diarizer(settings: Settings) -> Diarizer:
    """Return the process's one diarizer, which several threads may call."""
    with _loading:
        return _load(*fetch_speaker_models(settings))


def embedding_model_id(settings: Settings) -> str:
    """Return what tells this embedding model from others, whatever its file is called."""
    return _digest(_fetch(settings, "embedding_model"))


@cache
def _digest(graph: Path) -> str:
    with graph.open("rb") as file:
        return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()[:16]}"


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
        if not is_hub_id(name) or name.endswith(".onnx"):
            raise StenopoolError("model_unavailable", f"There is no file or folder {name}.")
        files = CheckpointFormat(_CHOSEN_FILES.get(name, _PATTERNS), lambda _: False, _copy, is_instant=True)
        return ModelCache(settings.model_cache).fetch(name, files) / _GRAPH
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
