"""This module defines `stenopool search`, on a server's transcripts or on saved ones."""

import warnings
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stenopool.errors import printable
from stenopool.formats.timecodes import clock_time
from stenopool.search import Counts, Hit, as_filter_text
from stenopool_cli.commands.server_commands import (
    CreatedAfter,
    CreatedBefore,
    Json,
    Limit,
    Server,
    client_of,
    print_json,
)
from stenopool_cli.console.terminal import print_message, print_table, print_warning

if TYPE_CHECKING:
    from stenopool.search.query import Query
    from stenopool_cli.transcribe.saved_files import SavedFiles


def search(
    query: Annotated[str, typer.Argument(help='Words, "phrases", prefixes*, OR, -exclusions.')],
    paths: Annotated[
        list[Path] | None,
        typer.Argument(exists=True, help="Transcripts in the format json, or folders. Unset: the server's."),
    ] = None,
    speaker: Annotated[str | None, typer.Option(help="Only what this speaker says.")] = None,
    language: Annotated[str | None, typer.Option(help="Only what is said in this language.")] = None,
    metadata: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Only recordings with this metadata.")
    ] = None,
    count_by: Annotated[
        str | None,
        typer.Option(help="Count the recordings by day, speaker or metadata.KEY, and list no hits."),
    ] = None,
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

    if not all("=" in pair for pair in metadata or []):
        raise typer.BadParameter("--metadata takes KEY=VALUE.")
    pairs = dict(pair.split("=", 1) for pair in metadata or [])
    parsed, files = parse_query(query, speaker, language, pairs.items()), SavedFiles(paths or [])
    filters: dict[str, Any] = {"batch": batch, "speaker": speaker, "language": language, "metadata": pairs}
    filters |= {"created_after": created_after, "created_before": created_before}
    if paths and (server or batch or created_after or created_before):
        raise typer.BadParameter("--server, --batch and the dates apply to a server's jobs, not to files.")
    if count_by:
        counts = (
            _count_files(files, parsed, count_by)
            if paths
            else client_of(server).count(query, count_by, **filters)
        )
        _print_counts(counts, count_by, as_json=as_json)
        raise typer.Exit(int(files.failures > 0))
    found: Iterator[tuple[str, Hit]]  # Each hit comes with the name of its file or job.
    if paths:
        found = (
            (str(path), segment.as_hit(transcript.job_id, transcript.name or stem.name))
            for path, stem, transcript in files
            if parsed.allows(transcript.metadata)
            for passage in passages_of(transcript.segments)
            for segment in passage.find(parsed)
        )
    else:
        warnings.showwarning = lambda message, *_, **__: print_warning(str(message))
        hits = client_of(server).search(query, **filters)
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


def _count_files(files: "SavedFiles", query: "Query", by: str) -> Counts:
    from stenopool.search.passages import passages_of

    if by != "speaker" and not by.startswith("metadata."):
        raise typer.BadParameter("files are counted by speaker or metadata.KEY, since they have no day.")
    values, recordings = Counter[str | None](), 0
    for _, _, transcript in files:
        speakers = {
            hit.speaker for passage in passages_of(transcript.segments) for hit in passage.find(query)
        }
        if speakers and query.allows(transcript.metadata):
            own = transcript.metadata.get(by.removeprefix("metadata."))
            values.update(speakers if by == "speaker" else [None if own is None else as_filter_text(own)])
            recordings += 1
    return Counts.of(values, recordings, None, True)


def _print_counts(counts: Counts, by: str, *, as_json: bool) -> None:
    if as_json:
        print_json([counts])
        return
    rows = [[count.value or "(none)", f"{count.recordings:,}"] for count in counts.data]
    total = [["In all", f"{counts.recordings:,}"]] if rows else []
    print_table([by.removeprefix("metadata.").capitalize(), "Recordings"], rows + total, "Nothing was found.")
    if not counts.complete:
        print_warning("Some transcripts are not indexed yet, so the counts may be too low.")
