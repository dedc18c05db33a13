"""This module reads job options from a command's flags, and from the files that some of them name."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from stenopool.errors import StenopoolError
from stenopool.options import Decoding, JobOptions
from stenopool.parsing.phrases import read_list
from stenopool.parsing.redaction import split_terms
from stenopool.parsing.speakers import with_files_read
from stenopool.parsing.spelling import with_spelling_files_read
from stenopool_cli.console.flags import given

_MANIFEST_HELP = "A list, CSV or JSON Lines of recordings, also NeMo's or Lhotse's."
Manifest = Annotated[Path | None, typer.Option(exists=True, dir_okay=False, help=_MANIFEST_HELP)]
WorkServer = Annotated[
    str | None, typer.Option(help="A server to do the work. Unset: STENOPOOL_SERVER, or this machine.")
]


def option_fields(flags: Mapping[str, Any]) -> dict[str, Any]:
    """Return the job options that were given as flags, with each file's name replaced by its content."""
    fields = given(flags, JobOptions)
    if (grammar := fields.get("grammar")) and "::=" not in grammar:
        fields["grammar"] = _read_grammar(grammar)
    if "known_speakers" in fields:
        fields["known_speakers"] = with_files_read(fields["known_speakers"])
    if "spelling" in fields:
        fields["spelling"] = with_spelling_files_read(fields["spelling"])
    if "redact_terms" in fields:
        fields["redact_terms"] = [term for text in fields["redact_terms"] for term in _term_or_file(text)]
    return fields | {"decoding": fields.get("decoding", {}) | given(flags, Decoding)}


def _term_or_file(text: str) -> list[str]:
    """Read the text as a file even if it only looks like one, so that a mistyped name is an error."""
    names_file = os.path.isfile(text) or re.fullmatch(r"(?i)[^,]*\.(txt|csv|tsv)", text)  # noqa: PTH113
    return split_terms(read_list(text, "redact_terms")) if names_file else [text]


def _read_grammar(name: str) -> str:
    try:
        return Path(name).expanduser().read_text("utf-8-sig")
    except (OSError, ValueError) as error:
        cause = f'it has no rule such as root ::= "yes", and cannot be read as a UTF-8 file: {error}'
        raise StenopoolError("invalid_option", f"grammar: {cause}", "grammar") from None
