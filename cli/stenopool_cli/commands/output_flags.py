"""This module holds the flags with which `transcribe` and `render` say what to write, and where."""

import os
import sys
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from stenopool.formats import FORMATS
from stenopool.options import JobOptions

_EXTENSIONS = {name: chosen.extension for name, chosen in FORMATS.items()} | {"parquet": "parquet"}

FormatChoice = StrEnum("FormatChoice", [*FORMATS, "txt"])  # type: ignore[misc]
OutputChoice = StrEnum("OutputChoice", [*_EXTENSIONS, "txt"])  # type: ignore[misc]
_FORMATS_HELP = f"{', '.join(_EXTENSIONS).replace('text,', 'text (or txt),')}. Repeatable."
_OUTPUT_HELP = "A folder, or a file such as talk.srt for one recording. Unset: standard output."
Formats = Annotated[
    list[OutputChoice] | None,
    typer.Option("--format", "-f", case_sensitive=False, metavar="FORMAT", help=_FORMATS_HELP),
]
# The value is text, because a Path would drop the trailing slash that marks a folder.
Output = Annotated[str | None, typer.Option("--output-dir", "-o", metavar="PATH", help=_OUTPUT_HELP)]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace changed and foreign files too.")]


def format_name(choice: StrEnum) -> str:
    return "text" if choice == "txt" else str(choice)


def formats_for(
    output: str | None, flags: Sequence[StrEnum] | None, *, several: bool
) -> tuple[list[str], bool]:
    """Return the formats that `-f` or the extension of `-o` asks for, and whether `-o` names a file."""
    names = list(dict.fromkeys(map(format_name, flags or [])))
    file_name = os.path.basename(output or "").lower()  # noqa: PTH119
    fitting = [
        name for name, extension in _EXTENSIONS.items() if file_name[1:].endswith(f".{extension.lower()}")
    ]
    if not (output and fitting) or Path(output).is_dir():
        return names, False
    name = max(fitting, key=lambda name: len(_EXTENSIONS[name]))  # `a.verbose.json` also ends in `.json`.
    if others := [other for other in names if other != name]:
        remedy = f"Leave -f out, end the name in .{_EXTENSIONS[others[0]]}, or give a folder."
        raise typer.BadParameter(f"{output} would hold {name}, not {others[0]}. {remedy}")
    if several and name != "parquet":
        raise typer.BadParameter(f"{output} can hold only one recording. Give a folder: -o out -f {name}")
    return [name], True


def check_printable(names: Sequence[str], *, several: bool) -> None:
    """Refuse formats that cannot go to standard output. A single Word document can, if it is redirected."""
    if "parquet" in names or ("docx" in names and (several or len(names) > 1 or sys.stdout.isatty())):
        raise typer.BadParameter(f"{'parquet' if 'parquet' in names else 'docx'} needs --output-dir.")


def with_place_for_insights(
    names: list[str], options: JobOptions, *, has_folder: bool, is_chosen: bool
) -> list[str]:
    """Return formats that can hold what the language model makes, so that none of it is lost."""
    is_only_answers = not (options.chapters or options.translate_to)
    if "json" in names or (is_only_answers and {"jsonl", "parquet"} & set(names)):
        return names
    if has_folder:
        return [*names, "json"] if options.summary or options.chapters or options.questions else names
    if is_chosen:
        raise typer.BadParameter("insights and translations need -f json, or a folder after -o.")
    return ["json"]
