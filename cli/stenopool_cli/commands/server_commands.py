"""This module holds the flags and the output that `stenopool jobs` and `stenopool batches` share."""

import sys
from collections.abc import Callable, Iterable
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, get_args

import typer
from pydantic_core import to_json
from rich.text import Text

from stenopool.errors import Conflict, NotFound
from stenopool.formats import FormatName
from stenopool.job import JobState
from stenopool.settings import read_settings
from stenopool_cli.console.terminal import print_error

if TYPE_CHECKING:
    from stenopool.client import Client


def _moment(text: str) -> datetime:
    """Read a date as the command prints it, which is in local time unless it names a zone."""
    try:
        return datetime.fromisoformat(text.strip()).astimezone()
    except (ValueError, OverflowError):
        raise typer.BadParameter("give a date such as 2026-03-01, or 2026-03-01T14:30.") from None


StateChoice = StrEnum("StateChoice", get_args(JobState))  # type: ignore[misc]
FormatChoice = StrEnum("FormatChoice", get_args(FormatName))  # type: ignore[misc]
State = Annotated[StateChoice | None, typer.Option(case_sensitive=False)]
Limit = Annotated[int, typer.Option(min=1, max=10**9)]
Server = Annotated[str | None, typer.Option(help="Unset: STENOPOOL_SERVER, or port 8000 of this machine.")]
Id = Annotated[str, typer.Argument(metavar="ID")]
Ids = Annotated[list[str], typer.Argument(metavar="ID...")]
Json = Annotated[bool, typer.Option("--json", help="As the API gives it, one to a line.")]
CreatedAfter = Annotated[
    datetime | None, typer.Option(parser=_moment, metavar="DATE", help="Only jobs submitted then or later.")
]
CreatedBefore = Annotated[
    datetime | None, typer.Option(parser=_moment, metavar="DATE", help="Only jobs submitted before then.")
]
_COLOURS = {"running": "cyan", "succeeded": "green", "failed": "red", "cancelled": "yellow"}


def client_of(context: typer.Context, server: str | None, *, long_retries: bool = False) -> "Client":
    from stenopool_cli.transcribe.remote import connect

    return connect(read_settings(), server or context.obj, long_retries=long_retries)


def each(ids: list[str], act: Callable[[str], object], done: str) -> None:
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
