"""This module defines `stenopool watches`, which works on a server's watches."""

from typing import Annotated, Any

import typer

from stenopool.formats import Style
from stenopool.options import Decoding, JobOptions, parse_options
from stenopool.parsing.fields import parsed
from stenopool.selection import Selection
from stenopool.watch import Schedule, Watch
from stenopool_cli.commands.option_flags import option_fields
from stenopool_cli.commands.output_flags import Formats, format_name
from stenopool_cli.commands.server_commands import (
    Ids,
    Json,
    Server,
    client_of,
    each,
    print_json,
    server_group,
)
from stenopool_cli.console.flags import HelpAll, given, with_flags
from stenopool_cli.console.terminal import format_time, print_table, print_warning

_PANELS = {"Schedule": Schedule, "Job options": JobOptions, "Selection": Selection, "Decoding": Decoding}


def _list_by_default(server: str | None) -> None:
    list_watches(server=server)


app = server_group("Have a server transcribe whatever arrives under a prefix.", _list_by_default)


@app.command()
@with_flags(_PANELS | {"Layout": Style}, common=("every_seconds", "output", "speakers", "redact"))
def add(
    prefix: Annotated[str, typer.Argument(help="s3://bucket/folder/")],
    formats: Formats = None,
    server: Server = None,
    _: HelpAll = False,
    **flags: Any,
) -> None:
    """Transcribe what is under a prefix, and from then on whatever is added or replaced there."""
    fields, names = option_fields(flags), list(map(format_name, formats or []))
    if isinstance(output := fields.get("output"), str):
        style = parsed(Style, given(flags, Style)).model_dump()
        fields["output"] = {"prefix": output, "formats": names or ["json"], **style}
    elif names or given(flags, Style):
        raise typer.BadParameter("--format and the layout need --output s3://bucket/folder/.")
    own = given(flags, Schedule) | given(flags, Selection)
    typer.echo(client_of(server).watches.add(prefix, parse_options(fields), **own).id)


@app.command("list")
def list_watches(as_json: Json = False, server: Server = None) -> None:
    """List the watches, with their latest looks."""
    found = list(client_of(server).watches.list())
    if as_json:
        print_json(found)
        return
    header = ["Id", "Last look", "Recordings", "Failed batches", "Prefix"]
    print_table(header, list(map(_row, found)), "There are no watches.")
    for watch in found:
        if watch.error:
            print_warning(f"{watch.id}: {watch.error.message} ({watch.error.code})")


@app.command()
def delete(ids: Ids, server: Server = None) -> None:
    """Stop watches. The batches that they have made stay."""
    each(ids, client_of(server).watches.delete, "deleted")


def _row(watch: Watch) -> list[object]:
    counts = f"{watch.recordings:,}", f"{watch.failed_batches:,}"
    return [watch.id, format_time(watch.last_looked_at) or "", *counts, watch.prefix]
