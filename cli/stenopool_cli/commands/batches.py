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
    server_group,
)
from stenopool_cli.console.terminal import (
    format_counts,
    format_duration,
    format_time,
    print_fields,
    print_table,
)


def _list_newest(server: str | None) -> None:
    list_batches(server=server)


app = server_group("List and control a server's batches.", default=_list_newest)


@app.command("list")
def list_batches(
    state: State = None,
    watch: Annotated[str | None, typer.Option(help="Only this watch's batches.")] = None,
    limit: Limit = 50,
    as_json: Json = False,
    server: Server = None,
) -> None:
    """List the newest batches."""
    chosen = cast(JobState | None, state and str(state))
    found = islice(client_of(server).batches.list(state=chosen, watch=watch), limit)
    if as_json:
        print_json(found)
        return
    rows = [_row(batch) for batch in found]
    header = ["Id", "State", "Done", "Jobs", "Failed", "Submitted", "Name"]
    print_table(header, rows, "There are no such batches." if state else "There are no batches.")


@app.command()
def show(batch_id: Id, as_json: Json = False, server: Server = None) -> None:
    """Show a batch, with its failures by cause."""
    batch = client_of(server).batches.get(batch_id)
    if as_json:
        print_json([batch])
    else:
        print_fields(_fields(batch))


@app.command()
def report(batch_id: Id, server: Server = None) -> None:
    """Print what became of each recording, as CSV."""
    sys.stdout.buffer.write(client_of(server).batches.report(batch_id).encode("utf-8-sig"))


@app.command()
def transcripts(
    batch_id: Id,
    file: Annotated[Path, typer.Argument(help="A .parquet file, or else a file of JSON Lines.")],
    partial: Annotated[bool, typer.Option("--partial", help="Take what a running batch has so far.")] = False,
    server: Server = None,
) -> None:
    """Save the segments of a whole batch as one table."""
    client_of(server).batches.transcripts(batch_id, file, partial=partial)


@app.command()
def cancel(batch_ids: Ids, server: Server = None) -> None:
    """Stop batches. What has succeeded stays."""
    each(batch_ids, client_of(server).batches.cancel, "cancelled")


@app.command()
def retry(batch_ids: Ids, server: Server = None) -> None:
    """Retry the failed jobs of batches, or go on with cancelled ones."""
    each(batch_ids, client_of(server).batches.retry, "queued again")


@app.command()
def delete(batch_ids: Ids, server: Server = None) -> None:
    """Remove batches that have ended, with their jobs. Sources and exports stay."""
    each(batch_ids, client_of(server).batches.delete, "deleted")


def _row(batch: Batch) -> list[object]:
    done = [percent(batch.progress), f"{batch.total:,}", f"{batch.counts['failed']:,}"]
    return [batch.id, coloured(batch.state), *done, format_time(batch.created_at), batch.name]


def _fields(batch: Batch) -> Iterator[tuple[str, str | None]]:
    eta = f", ETA {format_duration(batch.eta_seconds)}" if batch.eta_seconds else ""
    stage = f" ({batch.stage})" if batch.stage in ("listing", "cancelling", "retrying") else ""
    yield from {
        "Id": batch.id,
        "Name": batch.name,
        "State": f"{batch.state}{stage}, {percent(batch.progress)}{eta}",
        "Waiting for": batch.waiting_for,
        "Error": f"{batch.error.message} ({batch.error.code})" if batch.error else None,
        "Jobs": format_counts(batch.counts),
        "Skipped": format_counts(batch.skipped),
        "Audio": format_duration(3600 * batch.audio_hours),
        "Output": batch.options.output.prefix if batch.options.output else None,
        "Submitted": format_time(batch.created_at),
        "Ended": format_time(batch.finished_at),
    }.items()
    for cause in batch.failures:
        yield "Failed", f"{cause.count:,} with {cause.code}, such as: {cause.message}"
