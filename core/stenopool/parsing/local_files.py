"""This module replaces the files that options name by their content. A server never calls it."""

import os
import re
from collections.abc import Mapping
from typing import Any

from stenopool.parsing.phrases import split_terms
from stenopool.parsing.speakers import MAX_SAMPLE_BYTES, as_data_url, named_samples
from stenopool.parsing.typed_input import read_bytes, read_file

# Text that matches its option's pattern is the value itself, unless there is a file of that name.
_NOT_A_PATH = {
    "script": r"(?is)^(?!.*\.[a-z]{2,4}$)(?=.*\s)|\n|^(s3://|sha256:)",
    "spelling": "[{=\n→⇒]|->",
    "questions": r"[{=\n?]",
    "grammar": "::=",
    "known_speakers": r"(?i)^(\w+://|data:|sha256:)",
}


def with_files_read(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _read(name, given) if given else given for name, given in fields.items()}


def _read(name: str, given: Any) -> Any:
    if name in ("redact_terms", "vocabulary") and isinstance(given, str | os.PathLike):
        return split_terms(read_file(given, name) + "\n" if _is_path(given, name) else str(given), name)
    if name in ("spelling", "questions") and isinstance(given, list | tuple):
        return [_read(name, part) for part in given]
    if name == "known_speakers":
        pairs = named_samples(given) if isinstance(given, str) else given
        read = [
            (who, sample_read(of, name))
            for who, of in (pairs.items() if isinstance(pairs, Mapping) else pairs)
        ]
        return (
            dict(read) if len(dict(read)) == len(read) else read
        )  # A name that comes twice is refused later.
    return read_file(given, name) if name in _NOT_A_PATH and _is_path(given, name) else given


def sample_read(given: Any, param: str) -> Any:
    if given and _is_path(given, "known_speakers"):
        given = read_bytes(given, param, MAX_SAMPLE_BYTES)
    return as_data_url(given) if isinstance(given, bytes) else given


def _is_path(given: Any, name: str) -> bool:
    if not isinstance(given, str):
        return isinstance(given, os.PathLike)
    return not re.search(_NOT_A_PATH.get(name, ""), given) or os.path.isfile(os.path.expanduser(given))  # noqa: PTH111, PTH113
