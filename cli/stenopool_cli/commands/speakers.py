"""This module defines `stenopool speakers`, for the library of this machine or of a server."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stenopool.settings import read_settings
from stenopool_cli.commands.server_commands import Ids, Json, client_of, each, print_json, server_group
from stenopool_cli.console.terminal import format_time, print_table

if TYPE_CHECKING:
    from stenopool.client.speakers import Speakers
    from stenopool_worker.local.library import SpeakerLibrary

_Server = Annotated[str | None, typer.Option(help="Unset: STENOPOOL_SERVER, or this machine's library.")]


def _list_by_default(server: str | None) -> None:
    list_speakers(server=server)


app = server_group("Enrol voices, which --speaker-library then names.", _list_by_default)


@app.command()
def add(
    name: str,
    samples: Annotated[list[str] | None, typer.Argument(help="Recordings of that person alone.")] = None,
    source: Annotated[
        str | None, typer.Option("--from", help="A saved JSON transcript or a job's id, in place of samples.")
    ] = None,
    speaker: Annotated[str | None, typer.Option(help="The speaker in that transcript, such as B.")] = None,
    recording: Annotated[
        Path | None, typer.Option(help="The transcript's recording, if it has moved.")
    ] = None,
    server: _Server = None,
) -> None:
    """Enrol a voice. Only its embedding is kept."""
    from stenopool.client.speakers import Speakers
    from stenopool.saved import load_transcript

    if bool(samples) == bool(source) or bool(source) != bool(speaker):
        raise typer.BadParameter("give either samples, or --from with --speaker.")
    library = _library(server)
    if not (source and speaker):
        added = library.add(name, *samples or [])
    elif isinstance(library, Speakers):
        job = load_transcript(source).job_id if Path(source).is_file() else source
        added = library.add_from(name, job or source, speaker)
    else:
        added = library.add_from(name, load_transcript(source), speaker, recording)
    typer.echo(f"{added.id} {added.name} was enrolled from {added.speech_seconds:g} s of speech.")


@app.command("list")
def list_speakers(as_json: Json = False, server: _Server = None) -> None:
    """List the enrolled speakers, newest first."""
    found = _library(server).list()
    if as_json:
        print_json(found)
        return
    rows = [[s.id, s.name, s.state, s.speech_seconds or "", format_time(s.created_at)] for s in found]
    print_table(["Id", "Name", "State", "Seconds", "Enrolled"], rows, "No voice is enrolled.")


@app.command()
def delete(ids: Ids, server: _Server = None) -> None:
    """Erase enrolled voices. Transcripts keep the names that they were given."""
    each(ids, _library(server).delete, "deleted")


def _library(server: str | None) -> "Speakers | SpeakerLibrary":
    if server or read_settings().server:
        return client_of(server).speakers
    from stenopool_worker.local.library import SpeakerLibrary

    return SpeakerLibrary()
