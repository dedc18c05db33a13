"""This module defines `stenopool batches`, which works on a server's batches."""

import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated, cast

import typer

from stenopool.batch import Batch
from stenopool.job import JobState
from stenopool_cli.commands.server_commands import (
    Id,
    Ids,
    Json,
    Limit,
    Server,
    State,
    client_of,
    coloured,
    each,
    percent,
    print_json,
)
from stenopool_cli.console.terminal import (
    format_counts,
    format_duration,
    format_time,
    print_fields,
    print_table,
)

app = typer.Typer(help="List, report on and steer a server's batches.")


@app.callback(invoke_without_command=True)
def _list_by_default(context: typer.Context, server: Server = None) -> None:
    context.obj = server
    if context.invoked_subcommand is None:
        list_batches(context)


@app.command("list")
def list_batches(
    context: typer.Context,
    state: State = None,
    limit: Limit = 50,
    as_json: Json = False,
    server: Server = None,
) -> None:
    """List the newest batches."""
    found = islice(
        client_of(context, server).batches.list(state=cast(JobState | None, state and str(state))), limit
    )
    if as_json:
        print_json(found)
        return
    rows = [
        [
            b.id,
            coloured(b.state),
            percent(b.progress),
            f"{b.total:,}",
            f"{b.counts['failed']:,}",
            format_time(b.created_at),
            b.name,
        ]
        for b in found
    ]
    header = ["Id", "State", "Done", "Jobs", "Failed", "Submitted", "Name"]
    print_table(header, rows, "There are no such batches." if state else "There are no batches.")


@app.command()
def show(context: typer.Context, batch_id: Id, as_json: Json = False, server: Server = None) -> None:
    """Show a batch, with its failures by cause."""
    batch = client_of(context, server).batches.get(batch_id)
    if as_json:
        print_json([batch])
    else:
        print_fields(_fields(batch))


@app.command()
def report(context: typer.Context, batch_id: Id, server: Server = None) -> None:
    """Print what became of each recording, as CSV."""
    sys.stdout.buffer.write(client_of(context, server).batches.report(batch_id).encode("utf-8-sig"))


@app.command()
def transcripts(
    context: typer.Context,
    batch_id: Id,
    file: Annotated[Path, typer.Argument(help="It is Parquet if it ends in .parquet, and else JSON Lines.")],
    partial: Annotated[bool, typer.Option("--partial", help="Take what a running batch has so far.")] = False,
    server: Server = None,
) -> None:
    """Save the segments of a whole batch as one table."""
    client_of(context, server).batches.transcripts(batch_id, file, partial=partial)


@app.command()
def cancel(context: typer.Context, batch_ids: Ids, server: Server = None) -> None:
    """Stop batches. What has succeeded stays."""
    each(batch_ids, client_of(context, server).batches.cancel, "cancelled")


@app.command()
def retry(context: typer.Context, batch_ids: Ids, server: Server = None) -> None:
    """Retry the failed jobs of batches, or go on with cancelled ones."""
    each(batch_ids, client_of(context, server).batches.retry, "queued again")


@app.command()
def delete(context: typer.Context, batch_ids: Ids, server: Server = None) -> None:
    """Remove batches that have ended, with their jobs. Sources and exports stay."""
    each(batch_ids, client_of(context, server).batches.delete, "deleted")


def _fields(batch: Batch) -> Iterator[tuple[str, str | None]]:
    eta = f", ETA {format_duration(batch.eta_seconds)}" if batch.eta_seconds else ""
    stage = f" ({batch.stage})" if batch.stage in ("listing", "cancelling", "retrying") else ""
    yield from {
        "Id": batch.id,
        "Name": batch.name,
        "State": f"{batch.state}{stage}, {percent(batch.progress)}{eta}",
        "Waiting for": batch.waiting_for,
        "Error": f"{batch.error.message} ({batch.error.code})" if batch.error else None,
        "Jobs": format_counts(cast(dict[str, int], batch.counts)),
        "Skipped": format_counts(cast(dict[str, int], batch.skipped)),
        "Audio": format_duration(3600 * batch.audio_hours),
        "Output": batch.options.output.prefix if batch.options.output else None,
        "Submitted": format_time(batch.created_at),
        "Ended": format_time(batch.finished_at),
    }.items()
    for cause in batch.failures:
        yield "Failed", f"{cause.count:,} with {cause.code}, such as: {cause.message}"
