"""This module holds the flags with which `transcribe` and `render` say what to write, and where."""

import sys
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated, get_args

import typer

from stenopool.formats import FormatName

OutputChoice = StrEnum("OutputChoice", [*get_args(FormatName), "parquet"])  # type: ignore[misc]
OutputDir = Annotated[Path | None, typer.Option("--output-dir", "-o", help="Unset: standard output.")]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Also replace files that were changed, or that others wrote.")
]


def format_names(chosen: Sequence[OutputChoice] | None) -> list[str]:
    return list(dict.fromkeys(map(str, chosen or [])))


def check_printable(names: Sequence[str], *, several: bool) -> None:
    """Refuse what only a file can hold. One Word document may be redirected to one."""
    if "parquet" in names or ("docx" in names and (several or len(names) > 1 or sys.stdout.isatty())):
        raise typer.BadParameter(f"{'parquet' if 'parquet' in names else 'docx'} needs --output-dir.")
