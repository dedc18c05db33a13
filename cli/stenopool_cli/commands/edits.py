"""This module defines `stenopool edit`, which corrects a transcript on a server."""

import json
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from stenopool.errors import StenopoolError
from stenopool.options import json_object
from stenopool_cli.commands.server_commands import Id, Json, Server, client_of, print_json
from stenopool_cli.console.terminal import format_time, print_message, print_table

app = typer.Typer(
    help="Correct a transcript on a server. Each command makes a revision.", no_args_is_help=True
)

_Base = Annotated[
    int | None,
    typer.Option(
        "--revision", min=0, help="The revision that you read, to be refused if it is not the latest."
    ),
]
_Segment = Annotated[int, typer.Argument(min=1, help="Its `id` in the format json.")]
_Time = Annotated[str, typer.Argument(help="Seconds, or as in 1:02:03.5.")]


@app.callback()
def _remember_server(context: typer.Context, server: Server = None) -> None:
    context.obj = server


@app.command()
def replace(
    context: typer.Context, job_id: Id, find: str, written: str, base: _Base = None, server: Server = None
) -> None:
    """Replace a word or a phrase everywhere, in any case."""
    _send(context, server, job_id, base, [{"op": "replace", "find": find, "with": written}])


@app.command()
def set_text(
    context: typer.Context,
    job_id: Id,
    segment: _Segment,
    text: str,
    base: _Base = None,
    server: Server = None,
) -> None:
    """Give a segment a new text. An empty one removes it."""
    _send(context, server, job_id, base, [{"op": "set_text", "segment": segment, "text": text}])


@app.command()
def set_speaker(
    context: typer.Context,
    job_id: Id,
    segment: _Segment,
    speaker: str,
    base: _Base = None,
    server: Server = None,
) -> None:
    """Give a segment to another speaker."""
    _send(context, server, job_id, base, [{"op": "set_speaker", "segment": segment, "speaker": speaker}])


@app.command()
def rename_speaker(
    context: typer.Context, job_id: Id, speaker: str, name: str, base: _Base = None, server: Server = None
) -> None:
    """Rename a speaker. With a name that is in use, this merges the two."""
    _send(context, server, job_id, base, [{"op": "rename_speaker", "speaker": speaker, "name": name}])


@app.command()
def redact(
    context: typer.Context, job_id: Id, start: _Time, end: _Time, base: _Base = None, server: Server = None
) -> None:
    """Erase the words between two times from every revision and from the audio. This cannot be undone."""
    _send(context, server, job_id, base, [{"op": "redact", "start": _seconds(start), "end": _seconds(end)}])


@app.command()
def revert(
    context: typer.Context,
    job_id: Id,
    to: Annotated[int, typer.Argument(min=0, help="0 is what was published.")],
    base: _Base = None,
    server: Server = None,
) -> None:
    """Restore an earlier revision, as a new one."""
    _send(context, server, job_id, base, [{"op": "revert", "revision": to}])


@app.command()
def apply(
    context: typer.Context,
    job_id: Id,
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    base: _Base = None,
    server: Server = None,
) -> None:
    """Apply a JSON file's list of edits, all or none. The file may also be the API's whole request."""
    content = file.read_text("utf-8-sig", errors="replace").strip()
    given = json_object(
        (f'{{"edits": {content}}}' if content.startswith("[") else content).encode(), what=str(file)
    )
    if not isinstance(edits := given.get("edits"), list):
        raise StenopoolError("invalid_edit", f"{file} must hold a list of edits.")
    _send(context, server, job_id, given.get("revision") if base is None else base, edits)


@app.command()
def log(context: typer.Context, job_id: Id, as_json: Json = False, server: Server = None) -> None:
    """List the revisions, oldest first."""
    found = client_of(context, server).revisions(job_id)
    if as_json:
        print_json(found)
        return
    rows = [
        [str(one.revision), format_time(one.created_at), one.key or "", "; ".join(map(_described, one.edits))]
        for one in found
    ]
    print_table(["Revision", "Made", "Key", "Edits"], rows, "The transcript has not been edited.")


def _send(
    context: typer.Context, server: str | None, job_id: str, base: int | None, edits: list[dict[str, Any]]
) -> None:
    client = client_of(context, server)
    number = client.edit(job_id, edits, base)
    count = next(client.revisions(job_id, after=number - 1)).changed_segments
    changed = f", which changes {count:,} segment{'s' * (count != 1)}" if count else ""
    typer.echo(f"{job_id.strip()} is at revision {number}{changed}")
    if not count and all(edit["op"] == "replace" for edit in edits):
        print_message("warning: Nothing matched. Only whole words are replaced.", "yellow")


def _seconds(text: str) -> float:
    if not re.fullmatch(r"([0-9]+:){0,2}[0-9]+([.,][0-9]+)?", text.strip()):
        raise typer.BadParameter(f"{text} is no time. Give seconds, or as in 1:02:03.5.")
    parts = reversed(text.replace(",", ".").split(":"))
    return round(sum(float(part) * 60.0**place for place, part in enumerate(parts)), 3)


def _described(edit: dict[str, Any]) -> str:
    values = (json.dumps(value, ensure_ascii=False) for name, value in edit.items() if name != "op")
    return " ".join([edit["op"].replace("_", "-"), *values])
