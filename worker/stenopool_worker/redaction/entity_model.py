"""This module finds the entity model, and downloads and converts it once if need be."""

import json
import shutil
from functools import cache
from pathlib import Path
from threading import Lock

from stenopool.errors import StenopoolError
from stenopool.models.families import is_hub_id
from stenopool.settings import Settings
from stenopool_worker.engines.cache import WEIGHT_FILES, CheckpointFormat, ModelCache
from stenopool_worker.redaction.entity_tagger import EntityTagger

_GRAPH = "model.onnx"
_TEXT_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "vocab.txt")
_PATTERNS = (*_TEXT_FILES, *WEIGHT_FILES)
_REMEDY = (
    "STENOPOOL_ENTITY_MODEL takes a hub id, a folder, or an ONNX file beside its config.json and tokenizer."
)

_loading = Lock()


def fetch_entity_model(settings: Settings) -> Path:
    """Return the path of the model's ONNX graph."""
    name = settings.entity_model
    local = Path(name).expanduser()
    if local.is_file() and local.suffix == ".onnx":
        return local
    try:
        if local.exists():
            if not ((folder := local if local.is_dir() else local.parent) / "config.json").exists():
                raise StenopoolError("invalid_model", f"{folder} has no config.json.")
            name = str(folder)
        elif not is_hub_id(name) or name.endswith(".onnx"):
            raise StenopoolError("model_unavailable", f"There is no file or folder {name}.")
        files = CheckpointFormat(_PATTERNS, lambda found: (found / _GRAPH).exists(), _convert)
        return ModelCache(settings.model_cache).fetch(name, files) / _GRAPH
    except StenopoolError as error:
        raise StenopoolError(error.code, f"{error.message.rstrip('.')}. {_REMEDY}", "redact") from error


def load_entity_tagger(settings: Settings) -> EntityTagger:
    """Return the process's one tagger, which several threads may call."""
    with _loading:
        return _load(fetch_entity_model(settings))


@cache
def _load(graph: Path) -> EntityTagger:
    try:
        return EntityTagger(graph, graph.parent)
    except Exception as error:  # ONNX Runtime has a class of its own for each way in which a file is wrong.
        message = f"The entity model cannot be loaded: {error} {_REMEDY}"
        raise StenopoolError("invalid_model", message) from error


def _convert(source: Path, target: Path, on_progress: object) -> None:
    from stenopool_worker.engines.tensors import CheckpointTensors
    from stenopool_worker.redaction.bert_graph import write_token_classifier

    if not (source / "config.json").exists():
        raise StenopoolError("invalid_model", "It has no config.json.")
    config = json.loads((source / "config.json").read_bytes())
    if config.get("architectures") != ["BertForTokenClassification"]:
        message = "It is no BERT model for token classification. Export it to ONNX."
        raise StenopoolError("invalid_model", message)
    write_token_classifier(CheckpointTensors(source), config, target / _GRAPH)
    for name in _TEXT_FILES:
        if (source / name).exists():
            shutil.copyfile(source / name, target / name)
