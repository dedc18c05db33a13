"""This module defines the commands that run a server: `serve`, `worker` and `migrate`."""

from enum import StrEnum
from typing import Annotated, cast

import typer

from stenopool.job import ROLES
from stenopool.pipeline.step_kinds import Role
from stenopool.settings import read_settings
from stenopool_cli.console.logs import configure_logs

RoleChoice = StrEnum("RoleChoice", list(ROLES))  # type: ignore[misc]
_Wait = Annotated[bool, typer.Option("--wait", help="If the database is down at the start, wait for it.")]


def serve(
    host: Annotated[str, typer.Option(help="Any address but loopback needs an API key.")] = "127.0.0.1",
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


def worker(
    roles: Annotated[list[RoleChoice] | None, typer.Option("--role", help="Repeatable. Unset: all.")] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(help="Unset: the first that STENOPOOL_MODELS names or, with only `auto`, all on offer."),
    ] = None,
    wait: _Wait = False,
) -> None:
    """Run one of the fleet's Celery workers."""
    from stenopool_cli.processes.worker import run_fleet_worker

    if len(set(model or [])) > 1:
        raise typer.BadParameter("A worker serves one model. Start another worker for each further --model.")
    configure_logs()
    settings = read_settings()
    chosen = [cast(Role, str(role)) for role in roles or ROLES]
    first, *further = (model or settings.named_models)[:1] or settings.offered_models
    run_fleet_worker(settings, chosen, first, further_models=further, wait=wait)


def migrate() -> None:
    """Create or upgrade the database's schema."""
    import stenopool_migrations
    from stenopool.ledger import Ledger

    stenopool_migrations.migrate(Ledger(read_settings()).database)
    typer.echo("The schema is up to date.")
