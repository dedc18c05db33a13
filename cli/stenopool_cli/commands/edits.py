"""This module defines `stenopool edit`, which corrects a saved transcript or one on a server."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from stenopool.errors import StenopoolError
from stenopool.files import save_file
from stenopool.parsing.fields import json_object
from stenopool.parsing.times import as_seconds
from stenopool.parsing.typed_input import as_text
from stenopool_cli.commands.server_commands import Id, Json, Server, client_of, print_json, server_group
from stenopool_cli.console.terminal import format_time, print_table, print_warning

app = server_group("Correct a saved JSON transcript, or a job on a server. Each command makes a revision.")

_NO_MATCH = "Nothing matched. Only whole words are found."
_Target = Annotated[str, typer.Argument(metavar="FILE|ID", help="A transcript in the format json, or a job.")]
_Base = Annotated[
    int | None, typer.Option("--revision", min=0, help="Refuse the edit unless this revision is the latest.")
]
_Segment = Annotated[int, typer.Argument(min=1, help="The segment's `id` in the format json.")]
_Time = Annotated[str, typer.Argument(help="Seconds, or as in 1:02:03.5.")]


@app.command()
def replace(target: _Target, find: str, written: str, base: _Base = None, server: Server = None) -> None:
    """Replace a word or a phrase everywhere, in any case."""
    _send(server, target, base, [{"op": "replace", "find": find, "with": written}])


@app.command()
def set_text(
    target: _Target, segment: _Segment, text: str, base: _Base = None, server: Server = None
) -> None:
    """Give a segment a new text. An empty one removes it."""
    _send(server, target, base, [{"op": "set_text", "segment": segment, "text": text}])


@app.command()
def set_speaker(
    target: _Target, segment: _Segment, speaker: str, base: _Base = None, server: Server = None
) -> None:
    """Give a segment to another speaker."""
    _send(server, target, base, [{"op": "set_speaker", "segment": segment, "speaker": speaker}])


@app.command()
def rename_speaker(
    target: _Target, speaker: str, name: str, base: _Base = None, server: Server = None
) -> None:
    """Rename a speaker. With a name that is in use, this merges the two."""
    _send(server, target, base, [{"op": "rename_speaker", "speaker": speaker, "name": name}])


@app.command()
def split(
    target: _Target,
    segment: _Segment,
    word: Annotated[int, typer.Argument(min=0, help="The first word of the second half, counted from 0.")],
    base: _Base = None,
    server: Server = None,
) -> None:
    """Split a segment in two."""
    _send(server, target, base, [{"op": "split", "segment": segment, "word": word}])


@app.command()
def join(target: _Target, segment: _Segment, base: _Base = None, server: Server = None) -> None:
    """Join a segment with the next."""
    _send(server, target, base, [{"op": "join", "segment": segment}])


@app.command()
def retime(
    target: _Target, segment: _Segment, start: _Time, end: _Time, base: _Base = None, server: Server = None
) -> None:
    """Give a segment other times. A neighbour that it would overlap is shortened."""
    _send(server, target, base, [{"op": "retime", "segment": segment, **_times(start, end)}])


@app.command()
def insert(
    target: _Target,
    start: _Time,
    end: _Time,
    text: str,
    speaker: Annotated[str | None, typer.Option(help="Unset: that of the nearest segment.")] = None,
    base: _Base = None,
    server: Server = None,
) -> None:
    """Add a sentence that was missed."""
    _send(server, target, base, [{"op": "insert", **_times(start, end), "text": text, "speaker": speaker}])


@app.command()
def redact(
    target: _Target,
    start: Annotated[str | None, typer.Argument(help="Seconds, or as in 1:02:03.5.")] = None,
    end: Annotated[str | None, typer.Argument()] = None,
    find: Annotated[str | None, typer.Option(help="A word or a phrase to erase everywhere.")] = None,
    base: _Base = None,
    server: Server = None,
) -> None:
    """Erase a phrase, or all between two times, from every revision and the audio. This cannot be undone."""
    if (start is None, end is None) != (find is not None,) * 2:
        raise typer.BadParameter("give either START and END, or --find.")
    what = _times(start, end) if start is not None and end is not None else {"find": find}
    _send(server, target, base, [{"op": "redact", **what}])


@app.command()
def revert(
    target: _Target,
    to: Annotated[int, typer.Argument(min=0, help="Revision 0 is the transcript before any edit.")],
    base: _Base = None,
    server: Server = None,
) -> None:
    """Restore an earlier revision, as a new one."""
    _send(server, target, base, [{"op": "revert", "revision": to}])


@app.command()
def apply(
    target: _Target,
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
    _send(server, target, given.get("revision") if base is None else base, edits)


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


def _send(server: str | None, target: str, base: int | None, edits: list[dict[str, Any]]) -> None:
    if target.strip().startswith("job_") and not Path(target).is_file():
        _edit_job(server, target, base, edits)
    else:
        _edit_file(Path(target), base, edits)


def _edit_file(path: Path, base: int | None, edits: list[dict[str, Any]]) -> None:
    from stenopool.editing.saved import edit_transcript
    from stenopool.saved import load_transcript

    old = load_transcript(path)
    if base not in (None, old.revision):
        raise StenopoolError("stale_revision", f"{path} is at revision {old.revision}, not {base}.")
    new = edit_transcript(old, edits)
    if new.segments == old.segments and all("find" in edit for edit in edits):
        print_warning(_NO_MATCH)
        return
    save_file(path, [new.render("json").encode()])
    typer.echo(f"{path} is at revision {new.revision}")
    if new.redactions != old.redactions:
        others = sorted(
            str(o) for o in path.parent.iterdir() if o.name.startswith(f"{path.stem}.") and o != path
        )
        places = "the recording", ", ".join(others)
        print_warning(
            f"Only this file was redacted. The words are still in {' and in '.join(filter(None, places))}."
        )


def _edit_job(server: str | None, job_id: str, base: int | None, edits: list[dict[str, Any]]) -> None:
    client = client_of(server)
    finds = any(edit.get("op") == "redact" and "find" in edit for edit in edits)
    before = client.transcript(job_id).redactions if finds else None
    number = client.edit(job_id, edits, base)
    count = next(client.revisions(job_id, after=number - 1)).changed_segments
    changed = f", which changes {count:,} segment{'s' * (count != 1)}" if count else ""
    typer.echo(f"{job_id.strip()} is at revision {number}{changed}")
    is_in_vain = not count and all(edit["op"] == "replace" for edit in edits)
    if is_in_vain or (finds and client.transcript(job_id).redactions == before):
        print_warning(_NO_MATCH)


def _times(start: str, end: str) -> dict[str, Any]:
    return {"start": _seconds(start), "end": _seconds(end)}


def _seconds(text: str) -> float:
    try:
        return round(float(as_seconds(text)), 3)
    except ValueError as error:
        raise typer.BadParameter(f"{text} is no time: {error}.") from None


def _described(edit: dict[str, Any]) -> str:
    values = (json.dumps(value, ensure_ascii=False) for name, value in edit.items() if name != "op")
    return " ".join([edit["op"].replace("_", "-"), *values])
