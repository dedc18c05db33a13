"""This module defines `stenopool edit`, which corrects a transcript on a server."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from stenopool.errors import StenopoolError
from stenopool.parsing.fields import json_object
from stenopool.parsing.times import as_seconds
from stenopool.parsing.typed_input import as_text
from stenopool_cli.commands.server_commands import Id, Json, Server, client_of, print_json, server_group
from stenopool_cli.console.terminal import format_time, print_table, print_warning

app = server_group("Correct a transcript on a server. Each command makes a revision.")

_Base = Annotated[
    int | None, typer.Option("--revision", min=0, help="Refuse the edit unless this revision is the latest.")
]
_Segment = Annotated[int, typer.Argument(min=1, help="The segment's `id` in the format json.")]
_Time = Annotated[str, typer.Argument(help="Seconds, or as in 1:02:03.5.")]


@app.command()
def replace(job_id: Id, find: str, written: str, base: _Base = None, server: Server = None) -> None:
    """Replace a word or a phrase everywhere, in any case."""
    _send(server, job_id, base, [{"op": "replace", "find": find, "with": written}])


@app.command()
def set_text(job_id: Id, segment: _Segment, text: str, base: _Base = None, server: Server = None) -> None:
    """Give a segment a new text. An empty one removes it."""
    _send(server, job_id, base, [{"op": "set_text", "segment": segment, "text": text}])


@app.command()
def set_speaker(
    job_id: Id, segment: _Segment, speaker: str, base: _Base = None, server: Server = None
) -> None:
    """Give a segment to another speaker."""
    _send(server, job_id, base, [{"op": "set_speaker", "segment": segment, "speaker": speaker}])


@app.command()
def rename_speaker(job_id: Id, speaker: str, name: str, base: _Base = None, server: Server = None) -> None:
    """Rename a speaker. With a name that is in use, this merges the two."""
    _send(server, job_id, base, [{"op": "rename_speaker", "speaker": speaker, "name": name}])


@app.command()
def redact(job_id: Id, start: _Time, end: _Time, base: _Base = None, server: Server = None) -> None:
    """Erase the words between two times from every revision and from the audio. This cannot be undone."""
    _send(server, job_id, base, [{"op": "redact", "start": _seconds(start), "end": _seconds(end)}])


@app.command()
def revert(
    job_id: Id,
    to: Annotated[int, typer.Argument(min=0, help="Revision 0 is the transcript before any edit.")],
    base: _Base = None,
    server: Server = None,
) -> None:
    """Restore an earlier revision, as a new one."""
    _send(server, job_id, base, [{"op": "revert", "revision": to}])


@app.command()
def apply(
    job_id: Id,
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    base: _Base = None,
    server: Server = None,
) -> None:
    """Apply a JSON file's list of edits, all or none. The file may also be the API's whole request."""
    content = as_text(file.read_bytes(), "edits").strip()
    request = f'{{"edits": {content}}}' if content.startswith("[") else content
    given = json_object(request.encode(), what=str(file))
    if not isinstance(edits := given.get("edits"), list):
        raise StenopoolError("invalid_edit", f"{file} must hold a list of edits.")
    _send(server, job_id, given.get("revision") if base is None else base, edits)


@app.command()
def log(job_id: Id, as_json: Json = False, server: Server = None) -> None:
    """List the revisions, oldest first."""
    found = client_of(server).revisions(job_id)
    if as_json:
        print_json(found)
        return
    rows = [
        [str(one.revision), format_time(one.created_at), one.key or "", "; ".join(map(_described, one.edits))]
        for one in found
    ]
    print_table(["Revision", "Made", "Key", "Edits"], rows, "The transcript has not been edited.")


def _send(server: str | None, job_id: str, base: int | None, edits: list[dict[str, Any]]) -> None:
    client = client_of(server)
    number = client.edit(job_id, edits, base)
    count = next(client.revisions(job_id, after=number - 1)).changed_segments
    changed = f", which changes {count:,} segment{'s' * (count != 1)}" if count else ""
    typer.echo(f"{job_id.strip()} is at revision {number}{changed}")
    if not count and all(edit["op"] == "replace" for edit in edits):
        print_warning("Nothing matched. Only whole words are replaced.")


def _seconds(text: str) -> float:
    try:
        return round(float(as_seconds(text)), 3)
    except ValueError as error:
        raise typer.BadParameter(f"{text} is no time: {error}.") from None


def _described(edit: dict[str, Any]) -> str:
    values = (json.dumps(value, ensure_ascii=False) for name, value in edit.items() if name != "op")
    return " ".join([edit["op"].replace("_", "-"), *values])
