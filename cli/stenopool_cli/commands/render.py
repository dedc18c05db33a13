"""This module defines `stenopool render`, which makes any format from saved transcripts."""

from pathlib import Path
from typing import Annotated, Any

import typer

from stenopool.errors import StenopoolError
from stenopool.formats import SPEAKER_FORMATS, Style
from stenopool.options import parsed
from stenopool_cli.commands.output_flags import (
    OutputChoice,
    OutputDir,
    Overwrite,
    check_printable,
    format_names,
)
from stenopool_cli.console.flags import given, with_flags
from stenopool_cli.console.terminal import print_error


@with_flags({"Layout": Style})
def render(
    paths: Annotated[list[Path], typer.Argument(help="Transcripts in the format json, or folders of them.")],
    formats: Annotated[
        list[OutputChoice] | None,
        typer.Option("--format", "-f", case_sensitive=False, help="Repeatable. Unset: text."),
    ] = None,
    output_dir: OutputDir = None,
    overwrite: Overwrite = False,
    **flags: Any,
) -> None:
    """Make any format from saved transcripts, with no model."""
    from stenopool_cli.transcribe.inputs import Input
    from stenopool_cli.transcribe.outputs import Outputs, PrintedOutputs
    from stenopool_cli.transcribe.saved_files import SavedFiles
    from stenopool_cli.transcribe.saved_outputs import SavedOutputs

    names, style = format_names(formats) or ["text"], parsed(Style, given(flags, Style))
    style.check(names)
    several, files = len(paths) > 1 or paths[0].is_dir(), SavedFiles(paths)
    if not output_dir:
        check_printable(names, several=several)
    outputs: Outputs = (
        SavedOutputs(names, style, output_dir, overwrite=overwrite)
        if output_dir
        else PrintedOutputs(names, style)
    )
    outputs.several = several
    for path, stem, transcript in files:
        try:
            if transcript.segments and not transcript.speakers and (needy := {*names} & {*SPEAKER_FORMATS}):
                raise StenopoolError("invalid_option", f"It has no speakers, which {min(needy)} needs.")
            outputs.write(Input(str(path), stem, stem=outputs.stems.first_free(stem)), None, transcript)
        except StenopoolError as error:
            files.failures += 1
            print_error(f"{path}: {error.message}")
    outputs.finish()
    if files.failures or (isinstance(outputs, SavedOutputs) and outputs.left_alone):
        raise typer.Exit(1)
