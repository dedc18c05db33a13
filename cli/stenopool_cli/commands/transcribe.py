"""This module defines `stenopool transcribe` and its flags."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from stenopool.formats import Style
from stenopool.options import Decoding, JobOptions, parse_options, parsed
from stenopool.selection import Selection
from stenopool.settings import read_settings
from stenopool_cli.commands.option_flags import option_fields
from stenopool_cli.commands.output_flags import (
    OutputChoice,
    OutputDir,
    Overwrite,
    check_printable,
    format_names,
)
from stenopool_cli.console.flags import given, with_flags
from stenopool_cli.console.logs import log_only_warnings


@with_flags({"Job options": JobOptions, "Selection": Selection, "Decoding": Decoding, "Layout": Style})
def transcribe(
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            help="Files, folders, s3:// objects or prefixes/, http(s):// addresses, or - for a pipe."
        ),
    ] = None,
    manifest: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="A list, CSV or JSON Lines, also NeMo's or Lhotse's."),
    ] = None,
    formats: Annotated[
        list[OutputChoice] | None,
        typer.Option(
            "--format", "-f", case_sensitive=False, help="Repeatable. Unset: text, and json too in a folder."
        ),
    ] = None,
    output_dir: OutputDir = None,
    overwrite: Overwrite = False,
    redacted_audio: Annotated[
        bool, typer.Option("--redacted-audio", help="Also write NAME.redacted.wav, with the secrets silent.")
    ] = False,
    live: Annotated[bool, typer.Option("--live", help="Print segments as they come.")] = False,
    server: Annotated[
        str | None, typer.Option(help="A server to do the work. Unset: STENOPOOL_SERVER, or this machine.")
    ] = None,
    **flags: Any,
) -> None:
    """Transcribe recordings. Run it again to go on after an interruption, or to do only what is new."""
    from stenopool_cli.transcribe.kept_transcripts import KeptTranscripts
    from stenopool_cli.transcribe.outputs import Outputs, PrintedOutputs
    from stenopool_cli.transcribe.run import Run
    from stenopool_cli.transcribe.saved_outputs import SavedOutputs

    if not (sources or manifest):
        raise typer.BadParameter("Give a recording, or --manifest.")
    fields, style, names = option_fields(flags), parsed(Style, given(flags, Style)), format_names(formats)
    if isinstance(prefix := fields.get("output"), str):
        exported = [name for name in names if name != "parquet" or not output_dir]
        fields["output"] = {"prefix": prefix, "formats": exported or ["json"], **style.model_dump()}
    if redacted_audio and "output" in fields:
        fields["output"] |= {"redacted_audio": True}
    options, selection = parse_options(fields), parsed(Selection, given(flags, Selection))
    if redacted_audio and not (options.redacts and (output_dir or options.output)):
        raise typer.BadParameter(
            "--redacted-audio needs --redact or --redact-terms, and --output-dir or --output."
        )
    if output_dir:
        names = names or ["json", "text"]
    else:
        names = [] if options.output else names or ([] if live else ["text"])
        check_printable(names, several=bool(manifest) or not _is_one_recording(sources or []))
    style.check(every := [*names, *(options.output.formats if options.output else ())])
    options.check_formats(every)
    log_only_warnings()
    settings = read_settings()
    outputs: Outputs = PrintedOutputs(names, style, live=live)
    if output_dir:
        how = {"live": live, "redacted_audio": redacted_audio, "overwrite": overwrite, "redo": selection.redo}
        outputs = SavedOutputs(names, style, output_dir, KeptTranscripts(settings.home), **how)
    run = Run(settings, server or settings.server, options, selection, outputs)
    if not run.transcribe(sources or [], manifest):
        raise typer.Exit(1)


def _is_one_recording(sources: list[str]) -> bool:
    return len(sources) == 1 and not (sources[0].endswith("/") or os.path.isdir(sources[0]))  # noqa: PTH112
