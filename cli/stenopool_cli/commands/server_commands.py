"""This module holds the flags and the output that the commands for a server share."""

import sys
from collections.abc import Callable, Iterable
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, get_args

import typer
from pydantic_core import to_json
from rich.text import Text

from stenopool.errors import Conflict, NotFound
from stenopool.job import JobState
from stenopool.settings import read_settings
from stenopool_cli.console.terminal import print_error

if TYPE_CHECKING:
    from stenopool.client import Client


def moment(text: str) -> datetime:
    """Read a date in local time, as the command prints dates, unless it names a time zone."""
    try:
        return datetime.fromisoformat(text.strip()).astimezone()
    except (ValueError, OverflowError):
        raise typer.BadParameter("give a date such as 2026-03-01, or 2026-03-01T14:30.") from None


StateChoice = StrEnum("StateChoice", get_args(JobState))  # type: ignore[misc]
State = Annotated[StateChoice | None, typer.Option(case_sensitive=False)]
Limit = Annotated[int, typer.Option(min=1, max=10**9)]
Server = Annotated[str | None, typer.Option(help="Unset: STENOPOOL_SERVER, or port 8000 of this machine.")]
Id = Annotated[str, typer.Argument(metavar="ID")]
Ids = Annotated[list[str], typer.Argument(metavar="ID...")]
Json = Annotated[bool, typer.Option("--json", help="Print the API's JSON, one object to a line.")]
CreatedAfter = Annotated[
    datetime | None, typer.Option(parser=moment, metavar="DATE", help="Only jobs submitted then or later.")
]
CreatedBefore = Annotated[
    datetime | None, typer.Option(parser=moment, metavar="DATE", help="Only jobs submitted before then.")
]
_COLOURS = {"running": "cyan", "succeeded": "green", "failed": "red", "cancelled": "yellow"}


def server_group(description: str, default: Callable[[str | None], object] | None = None) -> typer.Typer:
    """Return a group that also takes `--server` before its commands, and runs `default` if none is named."""
    group = typer.Typer(help=description, no_args_is_help=not default)

    @group.callback(invoke_without_command=bool(default))
    def pass_server_on(context: typer.Context, server: Server = None) -> None:
        if context.invoked_subcommand:
            context.default_map = {context.invoked_subcommand: {"server": server}} if server else None
        elif default:
            default(server)

    return group


def client_of(server: str | None, *, long_retries: bool = False) -> "Client":
    from stenopool_cli.transcribe.remote import connect

    return connect(read_settings(), server, long_retries=long_retries)


def each(ids: list[str], act: Callable[[str], object], done: str) -> None:
    """Act on every id, even if the server refuses some, and exit with status 1 if it does."""
    refused = False
    for one in ids:
        try:
            act(one)
            typer.echo(f"{one.strip()} {done}")
        except (NotFound, Conflict) as error:
            print_error(f"{one}: {error.message}")
            refused = True
    raise typer.Exit(int(refused))


def print_json(things: Iterable[object]) -> None:
    sys.stdout.buffer.writelines(to_json(thing) + b"\n" for thing in things)


def coloured(state: JobState) -> Text:
    return Text(state, _COLOURS.get(state, ""))


def percent(progress: float) -> str:
    return f"{int(100 * progress)}%"
