"""This module reads the job options from a command's flags, and the files that some of them name."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from stenopool.errors import StenopoolError
from stenopool.options import Decoding, JobOptions
from stenopool.parsing.phrases import read_list
from stenopool.parsing.redaction import split_terms
from stenopool.parsing.speakers import with_files_read
from stenopool.parsing.spelling import with_spelling_files_read
from stenopool_cli.console.flags import given


def option_fields(flags: Mapping[str, Any]) -> dict[str, Any]:
    fields = given(flags, JobOptions)
    _read_files(fields)
    return fields | {"decoding": fields.get("decoding", {}) | given(flags, Decoding)}


def _read_files(fields: dict[str, Any]) -> None:
    """Replace the names of files among the options by what the files hold."""
    if (grammar := fields.get("grammar")) and "::=" not in grammar:
        fields["grammar"] = _read_grammar(grammar)
    if "known_speakers" in fields:
        fields["known_speakers"] = with_files_read(fields["known_speakers"])
    if "spelling" in fields:
        fields["spelling"] = with_spelling_files_read(fields["spelling"])
    if "redact_terms" in fields:
        fields["redact_terms"] = [term for text in fields["redact_terms"] for term in _term_or_file(text)]


def _term_or_file(text: str) -> list[str]:
    """Read what is or looks like a file's name, since a mistyped one would remove nothing as a term."""
    names_file = os.path.isfile(text) or re.fullmatch(r"(?i)[^,]*\.(txt|csv|tsv)", text)  # noqa: PTH113
    return split_terms(read_list(text, "redact_terms")) if names_file else [text]


def _read_grammar(name: str) -> str:
    try:
        return Path(name).expanduser().read_text("utf-8-sig")
    except (OSError, ValueError) as error:
        message = (
            f'grammar: it has no rule such as root ::= "yes", and cannot be read as a UTF-8 file: {error}'
        )
        raise StenopoolError("invalid_option", message, "grammar") from None
