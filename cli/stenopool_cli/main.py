"""The commands. Each imports what it needs as it runs, so help is instant and the API loads no model."""

import os
import sys
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, cast, get_args

import typer

from stenopool.errors import StenopoolError
from stenopool.formats import FormatName, Style
from stenopool.job import ROLES, Role
from stenopool.options import Decoding, JobOptions, parse_options, parsed
from stenopool.selection import Selection
from stenopool.settings import read_settings
from stenopool_cli.commands import batches, jobs, keys
from stenopool_cli.console.flags import given, with_flags
from stenopool_cli.console.logs import configure_logs, log_only_warnings
from stenopool_cli.console.terminal import print_error

app = typer.Typer(
    help="Self-hosted batch transcription.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
models_app = typer.Typer(help="List the cached models, or pull one.")
app.add_typer(models_app, name="models")
app.add_typer(jobs.app, name="jobs")
app.add_typer(batches.app, name="batches")
app.add_typer(keys.keys, name="keys")
app.add_typer(keys.tenants, name="tenants")

FormatChoice = StrEnum("FormatChoice", get_args(FormatName))  # type: ignore[misc]
RoleChoice = StrEnum("RoleChoice", list(ROLES))  # type: ignore[misc]
_Wait = Annotated[bool, typer.Option("--wait", help="If the database is down at the start, wait for it.")]


@app.command()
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
        typer.Option(exists=True, dir_okay=False, help="A list, JSON Lines or CSV of sources, for a server."),
    ] = None,
    formats: Annotated[
        list[FormatChoice] | None,
        typer.Option(
            "--format", "-f", case_sensitive=False, help="Repeatable. Unset: text, and json too in a folder."
        ),
    ] = None,
    output_dir: Annotated[
        Path | None, typer.Option("--output-dir", "-o", help="Unset: standard output.")
    ] = None,
    live: Annotated[bool, typer.Option("--live", help="Print segments as they come.")] = False,
    server: Annotated[
        str | None, typer.Option(help="A server to do the work. Unset: STENOPOOL_SERVER, or this machine.")
    ] = None,
    **flags: Any,
) -> None:
    """Transcribe recordings. After an interruption, run it again to go on."""
    from stenopool_cli.transcribe.outputs import Outputs
    from stenopool_cli.transcribe.run import transcribe_all

    everything: list[str | Path] = [*(sources or []), *([manifest] if manifest else [])]
    if not everything:
        raise typer.BadParameter("Give a recording, or --manifest.")
    fields, style = given(flags, JobOptions), parsed(Style, given(flags, Style))
    names = [cast(FormatName, str(name)) for name in dict.fromkeys(formats or [])]
    if isinstance(prefix := fields.get("output"), str):
        fields["output"] = {"prefix": prefix, "formats": names or ["json"], **style.model_dump()}
    options = parse_options(fields | {"decoding": fields.get("decoding", {}) | given(flags, Decoding)})
    if output_dir:
        names = names or ["json", "text"]
    else:
        names = [] if options.output else names or ([] if live else ["text"])
    style.check([*names, *(options.output.formats if options.output else ())])
    log_only_warnings()
    settings, outputs = read_settings(), Outputs(names, style, output_dir, live)
    selection = parsed(Selection, given(flags, Selection))
    if not transcribe_all(settings, server or settings.server, everything, options, selection, outputs):
        raise typer.Exit(1)


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="Any but a loopback address needs a key.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    models: Annotated[
        list[str] | None,
        typer.Option("--model", help="Repeatable; the first is the default. Unset: STENOPOOL_MODELS."),
    ] = None,
    wait: _Wait = False,
) -> None:
    """Run the API. With no STENOPOOL_REDIS_URL it does the work too, in this process."""
    from stenopool_cli.processes.api import serve_api

    configure_logs()
    settings = read_settings()
    serve_api(settings.model_copy(update={"models": models or settings.models}), host, port, wait=wait)


@app.command()
def worker(
    roles: Annotated[list[RoleChoice] | None, typer.Option("--role", help="Repeatable. Unset: all.")] = None,
    model: Annotated[str | None, typer.Option(help="Unset: the first of STENOPOOL_MODELS.")] = None,
    wait: _Wait = False,
) -> None:
    """Run one of the fleet's Celery workers."""
    from stenopool_cli.processes.worker import run_fleet_worker

    configure_logs()
    settings = read_settings()
    run_fleet_worker(
        settings, [cast(Role, str(role)) for role in roles or ROLES], model or settings.models[0], wait=wait
    )


@app.command()
def migrate() -> None:
    """Create or upgrade the database's schema."""
    import stenopool_migrations
    from stenopool.ledger import Ledger

    stenopool_migrations.migrate(Ledger(read_settings()).database)
    typer.echo("The schema is up to date.")


@app.command()
def doctor() -> None:
    """Check the database, schema, Redis, buckets, GPU and models, and name the remedy for each failure."""
    from stenopool_cli.commands.doctor import run_checks

    if not run_checks(read_settings()):
        raise typer.Exit(1)


@models_app.callback(invoke_without_command=True)
def _list_by_default(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        list_models()


@models_app.command("list")
def list_models() -> None:
    """Show the size names, and which models are in the cache."""
    from stenopool_cli.models import show_models

    show_models(read_settings())


@models_app.command()
def pull(
    names: Annotated[list[str] | None, typer.Argument(help="Unset: those of STENOPOOL_MODELS.")] = None,
) -> None:
    """Download and convert models, so that using them needs no network."""
    from stenopool_cli.models import fetch_model

    settings = read_settings()
    for name in names or settings.models:
        typer.echo(fetch_model(settings, name))


def main() -> None:
    # Each core has a replica of the model. More threads would only take turns with them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    status: object = 0
    try:
        app()
    except StenopoolError as error:
        print_error(error.message)
        status = 1
    except SystemExit as stop:
        status = stop.code
    # An orderly exit would wait for the model's threads, or crash beneath them.
    with suppress(BrokenPipeError):
        sys.stdout.flush()
    os._exit(status if isinstance(status, int) else int(status is not None))
