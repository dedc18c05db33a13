"""This module assembles the commands and runs one.

Each command imports what it needs as it runs, so that help is instant and the API loads no model.
"""

import os
import sys
import traceback
from contextlib import suppress
from importlib.metadata import version
from typing import Annotated

import typer

from stenopool import tracing
from stenopool.errors import StenopoolError
from stenopool.settings import read_settings
from stenopool_cli.commands import (
    batches,
    benchmark,
    check,
    edits,
    evaluate,
    insights,
    jobs,
    keys,
    models,
    processes,
    records,
    render,
    search,
    speakers,
    transcribe,
    watches,
)
from stenopool_cli.console.terminal import print_error

app = typer.Typer(
    help="Self-hosted batch transcription.",
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"]},
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(transcribe.transcribe)
app.command()(render.render)
app.command()(check.check)
app.command()(insights.insights)
app.command()(search.search)
app.command()(records.audit)
app.command()(records.usage)
app.command()(evaluate.evaluate)
app.command()(processes.serve)
app.command()(processes.worker)
app.command()(processes.migrate)
app.command()(benchmark.benchmark)


@app.callback(invoke_without_command=True)
def _options(wanted: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    if wanted:
        typer.echo(f"stenopool {version('stenopool')}")
        raise typer.Exit


@app.command()
def doctor() -> None:
    """Check the database, schema, Redis, buckets, GPU and models, and name the remedy for each failure."""
    from stenopool_cli.commands.doctor import run_checks

    raise typer.Exit(int(not run_checks(read_settings())))


app.add_typer(models.app, name="models")
app.add_typer(jobs.app, name="jobs")
app.add_typer(edits.app, name="edit")
app.add_typer(batches.app, name="batches")
app.add_typer(watches.app, name="watches")
app.add_typer(speakers.app, name="speakers")
app.add_typer(keys.keys, name="keys")
app.add_typer(keys.tenants, name="tenants")


def main() -> None:
    # Each core runs a replica of the model, so BLAS threads would only compete with the replicas.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    status: object = 0
    try:
        app()
    except StenopoolError as error:
        print_error(error.message)
        status = 1
    except SystemExit as stop:
        status = stop.code
    except Exception:
        traceback.print_exc()
        status = 1
    tracing.flush()
    # A normal exit would wait for the model's threads, or crash while they are still running.
    with suppress(BrokenPipeError):
        sys.stdout.flush()
    os._exit(status if isinstance(status, int) else int(status is not None))
