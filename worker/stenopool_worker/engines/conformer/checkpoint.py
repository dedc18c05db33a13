"""This module checks a checkpoint in Transformers' format, and reads its tokenizer."""

import json
import re
import shutil
from pathlib import Path
from typing import Any

import tokenizers

from stenopool.errors import StenopoolError
from stenopool_worker.engines.cache import WEIGHT_FILES
from stenopool_worker.engines.token_table import TokenTable

FILE_PATTERNS = ("*.json", *WEIGHT_FILES)


def copy_configuration(source: Path, target: Path, model_type: str | None, family: str) -> dict[str, Any]:
    """Copy the files that a converted model still needs, and return its configuration."""
    for name in ("config.json", "tokenizer.json"):
        if not (source / name).exists():
            message = f"It has no {name}. Save it in Transformers' format, since .nemo files cannot be read."
            raise StenopoolError("invalid_model", message)
        shutil.copyfile(source / name, target / name)
    config: dict[str, Any] = json.loads((source / "config.json").read_bytes())
    if config.get("model_type") != model_type:
        message = f"It is no {family} model: its type is {config.get('model_type')}."
        raise StenopoolError("invalid_model", message)
    return config


def read_token_table(folder: Path, size: int, blank: int) -> TokenTable:
    tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    return TokenTable([_spelling(tokenizer.id_to_token(token) or "") for token in range(size)], blank)


def _spelling(token: str) -> bytes:
    """Return the bytes of one of SentencePiece's tokens, or none for a special token."""
    if byte := re.fullmatch("<0x([0-9A-F]{2})>", token):
        return bytes.fromhex(byte[1])
    return b"" if re.fullmatch("<.+>", token) else token.replace("\u2581", " ").encode()
