"""This module defines `stenopool jobs`, which works on a server's jobs."""

import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, cast

import typer

from stenopool.errors import printable
from stenopool.files import save_file
from stenopool.formats import FormatName, Style
from stenopool.job import Attempt, Job, JobFailed, JobState, Progress
from stenopool.segments import Notice, Segment
from stenopool_cli.commands.output_flags import FormatChoice, check_printable, format_name
from stenopool_cli.commands.server_commands import (
    CreatedAfter,
    CreatedBefore,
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
from stenopool_cli.console.flags import given, with_flags
from stenopool_cli.console.terminal import (
    ProgressDisplay,
    format_duration,
    format_time,
    live_line,
    print_fields,
    print_notice,
    print_table,
)


def _list_newest(server: str | None) -> None:
    list_jobs(server=server)


app = server_group("List, watch and control a server's jobs.", default=_list_newest)


@app.command("list")
def list_jobs(
    state: State = None,
    batch: Annotated[str | None, typer.Option(help="Only the jobs of this batch.")] = None,
    name: Annotated[str | None, typer.Option(help="Only jobs whose name contains this text.")] = None,
    created_after: CreatedAfter = None,
    created_before: CreatedBefore = None,
    limit: Limit = 50,
    as_json: Json = False,
    server: Server = None,
) -> None:
    """List the newest jobs."""
    chosen = cast(JobState | None, state and str(state))
    jobs = client_of(server).jobs(
        state=chosen, batch=batch, name=name, created_after=created_after, created_before=created_before
    )
    found = islice(jobs, limit)
    if as_json:
        print_json(found)
        return
    rows = [
        [j.id, coloured(j.state), percent(j.progress), _length(j) or "", format_time(j.created_at), j.name]
        for j in found
    ]
    is_filtered = state or batch or name or created_after or created_before
    nothing = "There are no such jobs." if is_filtered else "There are no jobs."
    print_table(["Id", "State", "Done", "Audio", "Submitted", "Name"], rows, nothing)


@app.command()
def show(job_id: Id, as_json: Json = False, server: Server = None) -> None:
    """Show a job, with its warnings and failed attempts."""
    client = client_of(server)
    job = client.job(job_id)
    if as_json:
        print_json([job])
    else:
        print_fields(_fields(job, client.attempts(job)))


@app.command()
def watch(job_id: Id, server: Server = None) -> None:
    """Print a job's segments as they come. The exit status is 0 if it succeeds."""
    from stenopool_cli.transcribe.remote import WaitReporter

    job = client_of(server).job(job_id)
    client, waits = client_of(server, long_retries=True), WaitReporter()
    with ProgressDisplay() as display:
        for data in (event.data for event in client.events(job)):
            if isinstance(data, Segment):
                display.print(f"{live_line(data)}\n".encode(), sys.stdout)
            elif isinstance(data, Notice):
                print_notice(job.name, data)
            elif isinstance(data, Progress):
                display.show(printable(job.name), data.progress)
                waits.report(data.waiting_for)
    if (job := client.job(job)).state != "succeeded":
        raise JobFailed(job)


@app.command()
@with_flags({"Layout": Style})
def transcript(
    job_id: Id,
    chosen: Annotated[
        FormatChoice | None, typer.Option("--format", "-f", case_sensitive=False, help="Unset: text.")
    ] = None,
    revision: Annotated[int | None, typer.Option(min=0, help="Unset: the latest.")] = None,
    language: Annotated[str | None, typer.Option(help="Give the translation into this language.")] = None,
    server: Server = None,
    **flags: Any,
) -> None:
    """Print a job's transcript."""
    name = cast(FormatName, format_name(chosen) if chosen else "text")
    check_printable([name], several=False)
    layout: dict[str, Any] = given(flags, Style) | ({"language": language} if language else {})
    content = client_of(server).transcript(job_id, name, revision=revision, **layout)
    sys.stdout.buffer.write(content.encode() if isinstance(content, str) else content)


@app.command()
def audio(job_id: Id, file: Path, server: Server = None) -> None:
    """Save a job's recording. A redacted job's is a WAV with its secrets silent."""
    save_file(file, client_of(server).audio(job_id))


@app.command()
def export(job_ids: Ids, server: Server = None) -> None:
    """Export the latest revision of jobs to their output again."""
    each(job_ids, client_of(server).export, "queued for export")


@app.command()
def cancel(job_ids: Ids, server: Server = None) -> None:
    """Stop jobs, and keep what they have published."""
    each(job_ids, client_of(server).cancel, "cancelled")


@app.command()
def retry(job_ids: Ids, server: Server = None) -> None:
    """Go on with failed or cancelled jobs."""
    each(job_ids, client_of(server).retry, "queued again")


@app.command()
def delete(job_ids: Ids, server: Server = None) -> None:
    """Remove jobs with their transcripts and uploads."""
    each(job_ids, client_of(server).delete, "deleted")


def _fields(job: Job, attempts: list[Attempt]) -> Iterator[tuple[str, str | None]]:
    options = job.options.model_dump_json(exclude_defaults=True)
    eta = f", ETA {format_duration(job.eta_seconds)}" if job.eta_seconds else ""
    yield from {
        "Id": job.id,
        "Name": job.source or job.name,
        "State": f"{job.state}, {percent(job.progress)}{eta}",
        "Waiting for": job.waiting_for,
        "Error": f"{job.error.message} ({job.error.code})" if job.error else None,
        "Batch": job.batch_id,
        "Model": job.model,
        "Language": job.language,
        "Audio": _length(job),
        "Revision": _revision(job),
        "Options": None if options == "{}" else options,
        "Submitted": format_time(job.created_at),
        "Ended": format_time(job.finished_at),
    }.items()
    for track in job.tracks if len(job.tracks) > 1 else []:
        details = [str(track.number), track.language, track.title, "transcribed" * track.transcribed]
        yield "Track", ", ".join(filter(None, details))
    for url in job.exports:
        yield "Export", url
    for notice in job.warnings:
        yield "Warning", f"at {format_duration(notice.start)}: {notice.message} ({notice.code})"
    for attempt in attempts:
        yield "Attempt", f"{attempt.kind} on {attempt.worker}: {attempt.message} ({attempt.cause})"


def _revision(job: Job) -> str | None:
    is_behind = job.exported_revision not in (None, job.revision)
    exported = f", and the exports hold {job.exported_revision}" if is_behind else ""
    return f"{job.revision}{exported}" if job.revision else None


def _length(job: Job) -> str | None:
    return None if job.duration is None else format_duration(job.duration)
