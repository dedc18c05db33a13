"""This module defines `stenopool audit` and `stenopool usage`, which read a server's records."""

import csv
import sys
from dataclasses import astuple, fields
from datetime import datetime
from itertools import islice
from typing import Annotated

import typer

from stenopool.audit import DailyUsage
from stenopool.formats.tables import spreadsheet_safe
from stenopool_cli.commands.server_commands import Json, Limit, Server, client_of, moment, print_json
from stenopool_cli.console.terminal import format_time, print_table

_Tenant = Annotated[str | None, typer.Option(help="With an admin key, only this tenant.")]


def audit(
    job: Annotated[str | None, typer.Option(help="Only what was done with this job.")] = None,
    actor: Annotated[str | None, typer.Option(help="Only what this key or person did.")] = None,
    after: Annotated[datetime | None, typer.Option(parser=moment, metavar="DATE")] = None,
    before: Annotated[datetime | None, typer.Option(parser=moment, metavar="DATE")] = None,
    tenant: _Tenant = None,
    limit: Limit = 50,
    as_json: Json = False,
    server: Server = None,
) -> None:
    """List who submitted, read, listened to, changed or deleted what, newest first."""
    found = islice(
        client_of(server).audit(job=job, actor=actor, tenant=tenant, after=after, before=before), limit
    )
    if as_json:
        print_json(found)
        return
    rows = [
        [format_time(e.time), e.actor, e.tenant, e.action, e.job or e.target or "", e.address or ""]
        for e in found
    ]
    print_table(["Time", "Actor", "Tenant", "Action", "Of", "Address"], rows, "There are no such entries.")


def usage(
    first: Annotated[
        str | None, typer.Option("--from", metavar="DAY", help="Unset: the month's first.")
    ] = None,
    last: Annotated[str | None, typer.Option("--to", metavar="DAY", help="Unset: today, in UTC.")] = None,
    tenant: _Tenant = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    as_json: Json = False,
    server: Server = None,
) -> None:
    """Show the jobs and the hours of audio of each day, tenant and model."""
    found = client_of(server).usage(first, last, tenant=tenant)
    if as_json:
        print_json(found)
    elif as_csv:
        cells = ([spreadsheet_safe(str(cell)) for cell in astuple(one)] for one in found)
        csv.writer(sys.stdout, lineterminator="\n").writerows(
            [[field.name for field in fields(DailyUsage)], *cells]
        )
    else:
        rows = [[u.day, u.tenant, u.model, f"{u.jobs:,}", f"{u.audio_seconds / 3600:,.2f}"] for u in found]
        jobs, hours = sum(one.jobs for one in found), sum(one.audio_seconds for one in found) / 3600
        rows += [["In all", "", "", f"{jobs:,}", f"{hours:,.2f}"]] if rows else []
        print_table(["Day", "Tenant", "Model", "Jobs", "Audio hours"], rows, "No job ended on those days.")
