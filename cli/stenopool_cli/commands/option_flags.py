"""This module reads job options from a command's flags, and from the files that some of them name."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from stenopool.errors import StenopoolError
from stenopool.options import Decoding, JobOptions
from stenopool.parsing.local_files import with_files_read
from stenopool_cli.console.flags import given

_MANIFEST_HELP = "A list, CSV, workbook or JSON Lines of recordings, also NeMo's or Lhotse's."
Manifest = Annotated[Path | None, typer.Option(exists=True, dir_okay=False, help=_MANIFEST_HELP)]
_COLUMN_HELP = "What a manifest's column means, as in Recording=source or Start=metadata."
Column = Annotated[
    list[str] | None, typer.Option("--column", metavar="HEADING=MEANING", hidden=True, help=_COLUMN_HELP)
]
WorkServer = Annotated[
    str | None, typer.Option(help="A server to do the work. Unset: STENOPOOL_SERVER, or this machine.")
]


def option_fields(flags: Mapping[str, Any]) -> dict[str, Any]:
    """Return the job options that were given as flags, with each file's name replaced by its content."""
    for name in ("redact", "redact_terms"):  # An unset variable in a script must not turn redaction off.
        if not all(map(str.strip, _texts(flags, name))):
            raise StenopoolError(
                "invalid_option", f"{name}: it is empty, so nothing would be redacted.", name
            )
    terms = {name: _texts(flags, name) for name in ("redact_terms", "vocabulary") if flags.get(name)}
    fields = with_files_read(given({**flags, **dict.fromkeys(terms)}, JobOptions))
    for name, texts in terms.items():
        fields[name] = [term for text in texts for term in with_files_read({name: text})[name]]
    return fields | {"decoding": fields.get("decoding", {}) | given(flags, Decoding)}


def _texts(flags: Mapping[str, Any], name: str) -> list[str]:
    return [value] if isinstance(value := flags.get(name), str) else list(value or [])
