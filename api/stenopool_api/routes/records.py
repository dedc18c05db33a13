"""This module has the routes that read the audit trail and the usage. No route changes either."""

import csv
import io
from dataclasses import astuple, fields
from datetime import UTC, date, datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from stenopool.audit import AuditList, DailyUsage, UsageList
from stenopool.errors import Forbidden, StenopoolError
from stenopool.formats.tables import spreadsheet_safe
from stenopool.ledger.audit import AuditFilter
from stenopool.parsing.times import Moment
from stenopool.tenant import TENANT_PATTERN, Caller
from stenopool_api.auth.identity import CallerDep
from stenopool_api.backend import BackendDep
from stenopool_api.routes.paging import AnyJobId, Limit

router = APIRouter(tags=["records"])

_Tenant = Annotated[str | None, Query(pattern=TENANT_PATTERN, description="Admins may name any tenant.")]


@router.get("/audit")
def list_audit_entries(
    backend: BackendDep,
    caller: CallerDep,
    limit: Limit = 50,
    cursor: Annotated[str | None, Query(pattern=r"^[0-9]{1,17}\.[0-9]{1,18}$")] = None,
    job: AnyJobId = None,
    actor: Annotated[str | None, Query(max_length=256)] = None,
    tenant: _Tenant = None,
    after: Annotated[Moment | None, Query(description="Only entries of this time or later.")] = None,
    before: Moment | None = None,
) -> AuditList:
    """List who did what, newest first."""
    return backend.ledger.audit.page(
        AuditFilter(_scope(caller, tenant), job, actor, after, before), limit, cursor
    )


@router.get("/usage", response_model=UsageList, responses={200: {"content": {"text/csv": {}}}})
def read_usage(
    backend: BackendDep,
    caller: CallerDep,
    first: Annotated[
        date | None, Query(alias="from", description="Unset: the first of the last day's month.")
    ] = None,
    last: Annotated[
        date | None, Query(alias="to", description="It is included. Unset: today, in UTC.")
    ] = None,
    tenant: _Tenant = None,
    format: Literal["json", "csv"] = "json",
) -> UsageList | Response:
    """Get the jobs and the audio of each day, tenant and model. Deleting a job changes neither."""
    last = last or datetime.now(UTC).date()
    if (first := first or last.replace(day=1)) > last:
        raise StenopoolError("invalid_parameter", "from: it is after `to`.", "from")
    found = backend.ledger.usage.between(first, last, _scope(caller, tenant))
    if format == "json":
        return UsageList(found)
    rows = (
        [spreadsheet_safe(cell) if isinstance(cell, str) else cell for cell in astuple(one)] for one in found
    )
    csv.writer(text := io.StringIO()).writerows([[field.name for field in fields(DailyUsage)], *rows])
    return Response(
        text.getvalue(),
        headers={"Content-Disposition": 'attachment; filename="usage.csv"'},
        media_type="text/csv",
    )


def _scope(caller: Caller, tenant: str | None) -> str | None:
    if caller.scope and tenant not in (None, caller.scope):
        raise Forbidden("admin_only", "Another tenant's records need an admin key.", "tenant")
    return caller.scope or tenant
