"""This module defines `stenopool keys` and `stenopool tenants`. They open the database, so need no key."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stenopool.errors import StenopoolError
from stenopool.parsing.fields import parsed
from stenopool.settings import read_settings
from stenopool.tenant import ADMIN, Limits, Tenant
from stenopool_cli.commands.server_commands import moment
from stenopool_cli.console.flags import given, with_flags
from stenopool_cli.console.terminal import format_time, print_fields, print_message, print_table

if TYPE_CHECKING:
    from stenopool.ledger.tenants import Tenants

keys = typer.Typer(help="Create, list and revoke API keys.")
tenants = typer.Typer(help="Show tenants and set their limits.")

_UNITS = {unit[0]: unit for unit in ("seconds", "minutes", "hours", "days", "weeks")}
_Name = Annotated[str, typer.Argument(metavar="TENANT")]


def _expiry(text: str) -> datetime:
    length = re.fullmatch(r"([0-9]{1,5})\s*([smhdw])", text.strip().lower())
    when = datetime.now(UTC) + timedelta(**{_UNITS[length[2]]: int(length[1])}) if length else moment(text)
    if when <= datetime.now(UTC):
        raise typer.BadParameter("that time has passed.")
    return when


@keys.callback(invoke_without_command=True)
def _keys_by_default(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        list_keys()


@keys.command("create")
def create_key(
    tenant: Annotated[str | None, typer.Option(help="The key's tenant. A new name makes one.")] = None,
    admin: Annotated[bool, typer.Option("--admin", help="A key that sees every tenant's work.")] = False,
    label: Annotated[str, typer.Option(help="What the key is for.")] = "",
    read_only: Annotated[bool, typer.Option("--read-only", help="A key that can change nothing.")] = False,
    expires: Annotated[
        datetime | None,
        typer.Option(parser=_expiry, metavar="WHEN", help="A date, or a time from now as in 90d."),
    ] = None,
) -> None:
    """Print a new key. Only its hash is kept, so it is shown this once."""
    name = _plain(tenant or "")
    if admin == bool(name) or name == ADMIN:
        raise StenopoolError("invalid_tenant", "Give either --tenant with a team's name, or --admin.")
    key_id, secret = _tenants().create_key(name or ADMIN, label, read_only=read_only, expires_at=expires)
    print_message(f"Created {key_id} for {name or ADMIN}. It will not be shown again:")
    typer.echo(secret)


@keys.command("list")
def list_keys() -> None:
    """List every key by its last characters."""
    rows = []
    for key in _tenants().all_keys():
        ending = f"…{key.ending}{' (read-only)' * key.read_only}"
        times = map(format_time, (key.created_at, key.last_used_at, key.expires_at, key.revoked_at))
        rows.append([key.id, key.tenant, ending, *times, key.label])
    print_table(
        ["Id", "Tenant", "Key", "Created", "Last used", "Expires", "Revoked", "Label"],
        rows,
        "There are no keys.",
    )


@keys.command()
def revoke(key_ids: Annotated[list[str], typer.Argument(metavar="ID...")]) -> None:
    """Refuse these keys from now on. Their jobs run on."""
    ledger = _tenants()
    for key_id in map(str.strip, key_ids):
        ledger.revoke_key(key_id)
        typer.echo(f"{key_id} revoked")


@tenants.callback(invoke_without_command=True)
def _tenants_by_default(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        list_tenants()


@tenants.command("list")
def list_tenants() -> None:
    """List every tenant, with the audio hours that it has used."""
    rows = [[one.name, f"{one.queued_jobs:,}", f"{one.audio_hours:,.2f}"] for one in _tenants().all()]
    print_table(["Tenant", "Queued jobs", "Audio hours"], rows, "")


@tenants.command()
def show(name: _Name) -> None:
    """Show a tenant's limits, its use, and the secret that signs its webhooks."""
    tenant = _find(_tenants(), name)
    print_fields([*_fields(tenant), ("Webhook secret", tenant.webhook_secret)])


@tenants.command("set")
@with_flags({"Limits": Limits})
def set_limits(
    name: _Name,
    renew: Annotated[bool, typer.Option("--new-webhook-secret", help="Replace the secret at once.")] = False,
    **flags: Any,
) -> None:
    """Change or create a tenant. Limits that are not given stay, and `none` lifts one or empties a list."""
    ledger, name, changes = _tenants(), _plain(name), given(flags, Limits)
    if changes or not renew:
        known = next((tenant.limits for tenant in ledger.all(name)), None) or Limits()
        ledger.set_limits(name, parsed(Limits, known.model_dump() | changes))
    if renew:
        ledger.renew_webhook_secret(name)
    print_fields(_fields(_find(ledger, name)))


def _fields(tenant: Tenant) -> Iterator[tuple[str, str | None]]:
    yield "Tenant", tenant.name
    yield "Queued jobs", f"{tenant.queued_jobs:,}"
    yield "Audio hours", f"{tenant.audio_hours:,.2f}"
    for name, limit in tenant.limits or ():
        text = ", ".join(limit) if isinstance(limit, tuple) else str(limit)
        yield name.replace("_", " ").capitalize(), "none" if limit in (None, ()) else text


def _find(ledger: "Tenants", name: str) -> Tenant:
    if found := _plain(name) and ledger.all(_plain(name)):
        return found[0]
    raise StenopoolError("tenant_not_found", f"There is no tenant {name}.")


def _plain(name: str) -> str:
    return name.strip().lower()


def _tenants() -> "Tenants":
    from stenopool_cli.processes.startup import open_ledger

    return open_ledger(read_settings()).tenants
