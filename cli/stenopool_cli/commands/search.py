"""This module defines `stenopool search`, on a server's transcripts or on saved ones."""

import warnings
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from stenopool.errors import printable
from stenopool.formats.timecodes import clock_time
from stenopool.search import Hit
from stenopool_cli.commands.server_commands import (
    CreatedAfter,
    CreatedBefore,
    Json,
    Limit,
    Server,
    client_of,
    print_json,
)
from stenopool_cli.console.terminal import print_message, print_warning


def search(
    query: Annotated[str, typer.Argument(help='Words, "quoted phrases" and prefixes*, as one argument.')],
    paths: Annotated[
        list[Path] | None,
        typer.Argument(exists=True, help="Transcripts in the format json, or folders. Unset: the server's."),
    ] = None,
    speaker: Annotated[str | None, typer.Option(help="Only what this speaker says.")] = None,
    batch: Annotated[str | None, typer.Option(help="Only the jobs of this batch.")] = None,
    created_after: CreatedAfter = None,
    created_before: CreatedBefore = None,
    limit: Limit = 50,
    as_json: Json = False,
    server: Server = None,
) -> None:
    """Find the segments that have all of the words, whatever their case, accents or punctuation."""
    from stenopool.search.passages import passages_of
    from stenopool.search.query import parse_query
    from stenopool_cli.transcribe.saved_files import SavedFiles

    parsed, files = parse_query(query, speaker), SavedFiles(paths or [])
    if paths and (server or batch or created_after or created_before):
        raise typer.BadParameter("--server, --batch and the dates apply to a server's jobs, not to files.")
    found: Iterator[tuple[str, Hit]]  # Each hit comes with the name of its file or job.
    if paths:
        found = (
            (str(path), segment.as_hit(transcript.job_id, transcript.name or stem.name))
            for path, stem, transcript in files
            for passage in passages_of(transcript.segments)
            for segment in passage.find(parsed)
        )
    else:
        warnings.showwarning = lambda message, *_, **__: print_warning(str(message))
        hits = client_of(server).search(
            query, batch=batch, speaker=speaker, created_after=created_after, created_before=created_before
        )
        found = ((f"{hit.job_id} {hit.name}", hit) for hit in hits)
    place = None
    for place, hit in islice(found, limit):
        if as_json:
            print_json([hit])
        else:
            label = f"{hit.speaker}: " if hit.speaker else ""
            typer.echo(printable(f"{place} [{clock_time(hit.start)}] {label}{hit.text}"))
    if place is None:
        print_message("Nothing was found.")
    elif next(found, None):
        print_message(f"There are more than these {limit:,}. Raise --limit.")
    raise typer.Exit(int(files.failures > 0))
