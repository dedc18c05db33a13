"""`stenopool jobs`: a server's jobs."""

import sys
from collections.abc import Callable, Iterator
from datetime import datetime
from enum import StrEnum
from itertools import islice
from typing import TYPE_CHECKING, Annotated, cast, get_args

import typer
from pydantic_core import to_json
from rich.console import Console
from rich.table import Table
from rich.text import Text

from stenopool.errors import Conflict, NotFound, printable
from stenopool.job import WAITING_ITS_TURN, Attempt, Job, JobFailed, JobState, Progress
from stenopool.settings import read_settings
from stenopool.transcript import Notice, Segment
from stenopool_cli.terminal import clock, complain, live_line, paused, progress_bar, say, warn_of

if TYPE_CHECKING:
    from stenopool.client import Client

app = typer.Typer(help="List, watch and steer a server's jobs.")

StateChoice = StrEnum("StateChoice", get_args(JobState))  # type: ignore[misc]
_Server = Annotated[str | None, typer.Option(help="Unset: STENOPOOL_SERVER, or port 8000 of this machine.")]
_Id = Annotated[str, typer.Argument(metavar="ID")]
_Ids = Annotated[list[str], typer.Argument(metavar="ID...")]
_Json = Annotated[bool, typer.Option("--json", help="As the API gives it, a job to a line.")]
_COLOURS = {"running": "cyan", "succeeded": "green", "failed": "red", "cancelled": "yellow"}


@app.callback(invoke_without_command=True)
def _list_by_default(context: typer.Context, server: _Server = None) -> None:
    context.obj = server
    if context.invoked_subcommand is None:
        list_jobs(context)


@app.command("list")
def list_jobs(
    context: typer.Context,
    state: Annotated[StateChoice | None, typer.Option(case_sensitive=False)] = None,
    limit: Annotated[int, typer.Option(min=1, max=10**9)] = 50,
    as_json: _Json = False,
    server: _Server = None,
) -> None:
    """The newest jobs."""
    found = islice(_client(context, server).jobs(state=cast(JobState | None, state and str(state))), limit)
    if as_json:
        sys.stdout.buffer.writelines(to_json(job) + b"\n" for job in found)
        return
    table = Table("Id", "State", "Done", "Audio", "Submitted", "Name", box=None, pad_edge=False)
    for job in found:
        state_text = Text(job.state, _COLOURS.get(job.state, ""))
        length = clock(job.duration) if job.duration is not None else ""
        table.add_row(
            job.id, state_text, _percent(job), length, _when(job.created_at), Text(printable(job.name))
        )
    if table.rows:
        Console(width=10_000).print(table)  # An id that is cut or folded cannot be copied.
    else:
        say("There are no such jobs." if state else "There are no jobs.")


@app.command()
def show(context: typer.Context, job_id: _Id, as_json: _Json = False, server: _Server = None) -> None:
    """A job, with its warnings and failed attempts."""
    client = _client(context, server)
    job = client.job(job_id)
    if as_json:
        sys.stdout.buffer.write(to_json(job) + b"\n")
        return
    for label, value in _facts(job, client.attempts(job)):
        if value:
            typer.echo(f"{label:<12}{printable(value)}")


@app.command()
def watch(context: typer.Context, job_id: _Id, server: _Server = None) -> None:
    """Print a job's segments as they come. The exit status is 0 if it succeeds."""
    job = _client(context, server).job(job_id)
    client, waits = _client(context, server, patient=True), {None, WAITING_ITS_TURN}
    with progress_bar() as bar:
        task = bar.add_task(printable(job.name), total=1)
        for data in (event.data for event in client.events(job)):
            if isinstance(data, Segment):
                with paused(bar):
                    typer.echo(live_line(data))
            elif isinstance(data, Notice):
                warn_of(job.name, data)
            elif isinstance(data, Progress):
                bar.update(task, completed=data.progress)
                if data.waiting_for not in waits:
                    waits.add(data.waiting_for)
                    say(f"warning: {data.waiting_for} Waiting.", "yellow")
    if (job := client.job(job)).state != "succeeded":
        raise JobFailed(job)


@app.command()
def cancel(context: typer.Context, job_ids: _Ids, server: _Server = None) -> None:
    """Stop jobs, and keep what they have published."""
    _each(job_ids, _client(context, server).cancel, "cancelled")


@app.command()
def retry(context: typer.Context, job_ids: _Ids, server: _Server = None) -> None:
    """Go on with failed or cancelled jobs."""
    _each(job_ids, _client(context, server).retry, "queued again")


@app.command()
def delete(context: typer.Context, job_ids: _Ids, server: _Server = None) -> None:
    """Remove jobs with their transcripts and uploads."""
    _each(job_ids, _client(context, server).delete, "deleted")


def _client(context: typer.Context, server: str | None, *, patient: bool = False) -> "Client":
    from stenopool_cli.remote import connect

    return connect(read_settings(), server or context.obj, patient=patient)


def _each(job_ids: list[str], act: Callable[[str], object], done: str) -> None:
    refused = False
    for job_id in job_ids:
        try:
            act(job_id)
            typer.echo(f"{job_id.strip()} {done}")
        except (NotFound, Conflict) as error:
            complain(f"{job_id}: {error.message}")
            refused = True
    raise typer.Exit(int(refused))


def _facts(job: Job, attempts: list[Attempt]) -> Iterator[tuple[str, str | None]]:
    options = job.options.model_dump_json(exclude_defaults=True)
    eta = f", ETA {clock(job.eta_seconds)}" if job.eta_seconds else ""
    yield from {
        "Id": job.id,
        "Name": job.source or job.name,
        "State": f"{job.state}, {_percent(job)}{eta}",
        "Waiting for": job.waiting_for,
        "Error": f"{job.error.message} ({job.error.code})" if job.error else None,
        "Model": job.model,
        "Language": job.language,
        "Audio": None if job.duration is None else clock(job.duration),
        "Options": None if options == "{}" else options,
        "Submitted": _when(job.created_at),
        "Ended": _when(job.finished_at) if job.finished_at else None,
    }.items()
    for notice in job.warnings:
        yield "Warning", f"at {clock(notice.start)}: {notice.message} ({notice.code})"
    for attempt in attempts:
        yield "Attempt", f"{attempt.role} on {attempt.worker}: {attempt.message} ({attempt.cause})"


def _percent(job: Job) -> str:
    return f"{int(100 * job.progress)}%"


def _when(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"
