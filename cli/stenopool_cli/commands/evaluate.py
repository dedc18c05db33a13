"""This module defines `stenopool evaluate` and its flags."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from stenopool.options import Decoding, JobOptions, parse_options
from stenopool.parsing.fields import parsed
from stenopool.selection import Selection
from stenopool.settings import read_settings
from stenopool_cli.commands.option_flags import Column, Manifest, WorkServer, option_fields
from stenopool_cli.commands.server_commands import print_json
from stenopool_cli.console.flags import given, with_flags
from stenopool_cli.console.logs import log_only_warnings

_REFERENCES = "A folder of NAME.txt. Unset: a manifest's `text`, or NAME.txt beside the recording."


@with_flags({"Job options": JobOptions, "Selection": Selection, "Decoding": Decoding})
def evaluate(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(exists=True, help="A folder of transcripts per system, or recordings for --model."),
    ] = None,
    references: Annotated[Path | None, typer.Option(exists=True, file_okay=False, help=_REFERENCES)] = None,
    manifest: Manifest = None,
    columns: Column = None,
    output_dir: Annotated[
        Path | None, typer.Option("--output-dir", "-o", help="Keep each model's transcripts in a subfolder.")
    ] = None,
    top: Annotated[int, typer.Option(min=1, help="How many files and confusions to list.")] = 10,
    as_json: Annotated[bool, typer.Option("--json", help="A line of JSON for each system.")] = False,
    server: WorkServer = None,
    **flags: Any,
) -> None:
    """Score transcripts against references, or compare models on your own audio with a --model for each."""
    from stenopool_cli.evaluate import report, systems
    from stenopool_cli.evaluate.model_runs import ModelRuns
    from stenopool_cli.evaluate.references import References
    from stenopool_cli.transcribe.inputs import from_rows, gather, read_rows
    from stenopool_cli.transcribe.saved_files import SavedFiles

    if not (paths or manifest):
        raise typer.BadParameter("Give transcripts, recordings or --manifest.")
    paths, models, known = paths or [], list(dict.fromkeys(flags["model"] or [])), References(references)
    options, settings = parse_options(option_fields(flags | {"model": None})), read_settings()
    if models or manifest:
        log_only_warnings()
        selection, sources = parsed(Selection, given(flags, Selection)), list(map(str, paths))
        inputs = [replace(entry, options=options) for entry in gather(sources, selection)]
        if manifest and paths:
            raise typer.BadParameter("Give recordings or --manifest, not both.")
        inputs += from_rows(read_rows(manifest, columns or []), manifest.parent, options) if manifest else []
        recordings = systems.with_references(inputs, known)
        with tempfile.TemporaryDirectory() as temporary:
            folder = output_dir or Path(temporary)
            runs = ModelRuns(settings, server or settings.server, options, selection, folder)
            named = sources or [str(manifest)]
            pairs = {model: runs.pairs(model, named, recordings) for model in models or settings.models[:1]}
        succeeded = runs.succeeded
    else:
        if output_dir or server or options.model_dump(exclude_defaults=True).keys() - {"language", "task"}:
            raise typer.BadParameter("These flags are for transcribing, so they need --model.")
        groups = {str(path): [path] for path in paths} if all(map(Path.is_dir, paths)) else {"saved": paths}
        files = {name: SavedFiles(group) for name, group in groups.items()}
        pairs = {name: list(systems.saved_pairs(group, files[name], known)) for name, group in groups.items()}
        succeeded = not any(saved.failures for saved in files.values())
    scored = systems.score_systems(pairs, "en" if options.task == "translate" else options.language)
    if as_json:
        print_json(report.as_json(system, top) for system in scored)
    else:
        report.print_report(scored, top)
    raise typer.Exit(int(not succeeded))
