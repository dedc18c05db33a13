"""This module has the routes for watches, which make a batch of whatever is new under a prefix."""

from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, Depends, Query, Request, Response

from stenopool.errors import StenopoolError
from stenopool.ids import check_id, id_pattern, new_id
from stenopool.ledger.batches.lifecycle import BatchSubmission
from stenopool.parsing.fields import parsed
from stenopool.selection import Selection
from stenopool.watch import Schedule, Watch, WatchList
from stenopool_api.auth.admission import AdmissionPolicy, PolicyDep
from stenopool_api.auth.identity import CallerDep
from stenopool_api.backend import BackendDep
from stenopool_api.parsing.json_body import check_field_bytes, read_json, request_body_schema
from stenopool_api.routes.paging import Limit, paged
from stenopool_api.uploads import IdempotencyKey

router = APIRouter(prefix="/watches", tags=["watches"])

_OWN_FIELDS = {"prefix": {"type": "string", "description": "s3://bucket/folder/"}}
_OWN_FIELDS |= Schedule.model_json_schema()["properties"] | Selection.model_json_schema()["properties"]


def _own_watch(backend: BackendDep, caller: CallerDep, watch_id: str) -> Watch:
    return backend.ledger.watches.watch(check_id("watch", watch_id), caller.scope)


_Own = Annotated[Watch, Depends(_own_watch)]


@router.post("", status_code=201, openapi_extra=request_body_schema(_OWN_FIELDS))
async def create_watch(
    policy: PolicyDep, request: Request, response: Response, idempotency_key: IdempotencyKey = None
) -> Watch:
    """Transcribe what is under a prefix, and from then on whatever is added or replaced there."""
    watch = await to_thread.run_sync(_create, policy, idempotency_key or None, await read_json(request))
    response.headers["Location"] = f"/v1/watches/{watch.id}"
    return watch


@router.get("")
def list_watches(
    backend: BackendDep,
    caller: CallerDep,
    limit: Limit = 50,
    cursor: Annotated[str | None, Query(pattern=id_pattern("watch"))] = None,
) -> WatchList:
    """List the watches, newest first."""
    return WatchList(*paged(backend.ledger.watches.page(limit + 1, cursor, caller.scope), limit))


@router.get("/{watch_id}")
async def read_watch(watch: _Own) -> Watch:
    return watch


@router.delete("/{watch_id}", status_code=204)
def delete_watch(backend: BackendDep, watch: _Own) -> None:
    """Stop looking. The batches that the watch has made stay, and run to their end."""
    backend.ledger.watches.delete(watch.id)


def _create(policy: AdmissionPolicy, key: str | None, fields: dict[str, Any]) -> Watch:
    check_field_bytes(fields)
    if "prefix" not in fields:
        raise StenopoolError("invalid_watch", "Give a `prefix`, such as s3://bucket/folder/.", "prefix")
    prefix, backend = policy.prefix(fields.pop("prefix")), policy.backend
    schedule = parsed(Schedule, {name: fields.pop(name) for name in Schedule.model_fields if name in fields})
    selection = parsed(
        Selection, {name: fields.pop(name) for name in Selection.model_fields if name in fields}
    )
    options = policy.options(fields)
    digest = policy.fingerprint(options, prefix, selection.model_dump(), schedule.every_seconds)
    like = policy.caller.tenant, prefix, prefix, policy.model(options), options, selection, key, digest
    watch = BatchSubmission(new_id("watch"), *like, backend.routing)
    return backend.ledger.watches.watch(backend.ledger.watches.create(watch, schedule.every_seconds))
