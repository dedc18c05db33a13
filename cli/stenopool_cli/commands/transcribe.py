"""This module defines `stenopool transcribe` and its flags."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from stenopool.formats import Style
from stenopool.options import Decoding, JobOptions, parse_options
from stenopool.parsing.fields import parsed
from stenopool.selection import Selection
from stenopool.settings import read_settings
from stenopool_cli.commands.option_flags import Column, Manifest, WorkServer, option_fields
from stenopool_cli.commands.output_flags import (
    Formats,
    Output,
    Overwrite,
    check_printable,
    formats_for,
    with_place_for_insights,
)
from stenopool_cli.console.flags import HelpAll, given, with_flags
from stenopool_cli.console.logs import log_only_warnings

_PANELS = {"Job options": JobOptions, "Selection": Selection, "Decoding": Decoding, "Layout": Style}
_COMMON = ("model", "language", "task", "vocabulary", "speakers", "redact")


@with_flags(_PANELS, common=_COMMON)
def transcribe(
    sources: Annotated[
        list[str] | None,
        typer.Argument(help="Files, folders, s3:// objects or prefixes/, web addresses, or - for a pipe."),
    ] = None,
    output_dir: Output = None,
    formats: Formats = None,
    overwrite: Overwrite = False,
    live: Annotated[bool, typer.Option("--live", hidden=True, help="Print segments as they come.")] = False,
    watching: Annotated[bool, typer.Option("--watch", help="Go on, and take files as they arrive.")] = False,
    settle: Annotated[
        float,
        typer.Option(min=0, hidden=True, help="With --watch, the seconds that a file must stay unchanged."),
    ] = 10,
    server: WorkServer = None,
    manifest: Manifest = None,
    columns: Column = None,
    redacted_audio: Annotated[
        bool,
        typer.Option("--redacted-audio", hidden=True, help="Also write the audio, as NAME.redacted.wav."),
    ] = False,
    _: HelpAll = False,
    **flags: Any,
) -> None:
    """Transcribe recordings. A second run resumes, and does only what is new.

    Without -f it prints text, and a folder gets text and json. --help-all lists every option.
    """
    from stenopool_cli.transcribe.inputs import is_prefix
    from stenopool_cli.transcribe.kept_transcripts import KeptTranscripts
    from stenopool_cli.transcribe.outputs import Outputs
    from stenopool_cli.transcribe.run import Run
    from stenopool_cli.transcribe.saved_outputs import SavedOutputs

    if not (sources := sources or []) and not manifest:
        raise typer.BadParameter("Give a recording, or --manifest.")
    if columns and not manifest:
        raise typer.BadParameter("--column needs --manifest.")
    if watching and (manifest or not output_dir or not all(map(os.path.isdir, sources))):
        raise typer.BadParameter("--watch needs folders and -o. For a prefix, use `stenopool watches add`.")
    several = bool(manifest) or len(sources) > 1 or is_prefix(sources[0]) or os.path.isdir(sources[0])  # noqa: PTH112
    fields, style = option_fields(flags), parsed(Style, given(flags, Style))
    names, is_file = formats_for(output_dir, formats, several=several)
    if isinstance(prefix := fields.get("output"), str):
        exported = [name for name in names if name != "parquet" or not output_dir]
        fields["output"] = {"prefix": prefix, "formats": exported or ["json"], **style.model_dump()}
    if redacted_audio and "output" in fields:
        fields["output"] |= {"redacted_audio": True}
    options, selection = parse_options(fields), parsed(Selection, given(flags, Selection))
    if redacted_audio and not (options.redacts and (output_dir or options.output)):
        raise typer.BadParameter("--redacted-audio needs --redact or --redact-terms, and -o or --output.")
    if output_dir:
        names = names or ["json", "text"]
    else:
        names = [] if options.output else names or ([] if live else ["text"])
        check_printable(names, several=several)
    if options.wants_insights and not options.output:
        names = with_place_for_insights(
            names, options, has_folder=bool(output_dir) and not is_file, is_chosen=bool(formats or is_file)
        )
    style.check(every := [*names, *(options.output.formats if options.output else ())])
    options.check_formats(every)
    log_only_warnings()
    settings = read_settings()

    def new_outputs() -> Outputs:
        if not output_dir:
            return Outputs(names, style, live=live)
        how = {"live": live, "redacted_audio": redacted_audio, "overwrite": overwrite, "redo": selection.redo}
        return SavedOutputs(
            names, style, Path(output_dir), KeptTranscripts(settings.home), is_file=is_file, **how
        )

    run = Run(settings, server or settings.server, options, selection, outputs := new_outputs())
    if watching:
        from stenopool_cli.transcribe.watch import watch

        watch(run, sources, new_outputs, settle)
    run.transcribe(sources, manifest, columns or [])
    raise typer.Exit(int(not outputs.succeeded))
