"""This module defines `stenopool benchmark`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from pydantic_core import to_json

from stenopool.errors import StenopoolError
from stenopool.models.families import with_each_family
from stenopool.settings import read_settings
from stenopool_cli.commands.server_commands import print_json
from stenopool_cli.console.terminal import print_message


def benchmark(
    sources: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE]...", exists=True, help="Recordings or folders. Unset: a sample."),
    ] = None,
    models: Annotated[
        list[str] | None, typer.Option("--model", help="Repeatable. Unset: those of STENOPOOL_MODELS.")
    ] = None,
    batch_sizes: Annotated[
        list[int] | None,
        typer.Option("--batch-size", min=1, max=256, help="Repeatable. Unset: 1, 4, 8; on a GPU, 8 to 64."),
    ] = None,
    seconds: Annotated[float, typer.Option(min=0, max=600, help="About how long each size is timed.")] = 10,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as one JSON object.")] = False,
    report_file: Annotated[
        Path | None,
        typer.Option(
            "--report", dir_okay=False, help="Write the report there as JSON, with a model of each family."
        ),
    ] = None,
) -> None:
    """Measure how fast models run on this machine, and which settings to use."""
    from stenopool_cli.benchmark.measure import measure
    from stenopool_cli.benchmark.report import new_report, print_header, print_measurement
    from stenopool_cli.benchmark.sample import SAMPLE
    from stenopool_cli.benchmark.workload import prepare_workload
    from stenopool_cli.processes.child import call_in_child
    from stenopool_cli.transcribe.inputs import gather

    settings = read_settings()
    files = [Path(entry.location) for entry in gather(list(map(str, sources or [])))]
    if sources and not files:
        raise StenopoolError("no_recordings", f"There are no recordings in {', '.join(map(str, sources))}.")
    workload = prepare_workload(files or [SAMPLE], settings.model_cache)
    report = new_report(files, workload.prepare_speed)
    if not as_json:
        print_header(report)
    chosen = settings.model_copy(update={"models": models, "model_by_language": {}}) if models else settings
    offered = chosen.offered_models

    def save() -> None:
        if report_file:
            report_file.write_bytes(to_json(report, indent=2) + b"\n")

    save()  # A path that cannot be written fails before the long work.
    for model in with_each_family(offered) if report_file and not models else offered:
        try:
            # Each model is measured in a new process, so that its peak memory excludes the previous model's.
            found = call_in_child(partial(measure, settings, model, workload, batch_sizes or [], seconds))
        except StenopoolError as error:
            if not report_file:
                raise
            report.failures[model] = error.message
            print_message(f"{model} failed. {error.message}")
        else:
            report.models.append(found)
            if not as_json:
                print_measurement(found)
        save()
    if as_json:
        print_json([report])
    if report.failures:
        raise StenopoolError(
            "benchmark_failed", f"{', '.join(report.failures)} failed, as {report_file} says."
        )
