"""This module has the routes for the fleet's state, the caller's tenant, and the probes."""

from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from stenopool.errors import NotFound
from stenopool.ledger.queries.backlog import ModelBacklog
from stenopool.ledger.workers import KEPT_MINUTES, Minute, WorkerEntry
from stenopool.tenant import Tenant
from stenopool_api.auth.identity import CallerDep, require_admin
from stenopool_api.backend import BackendDep

router = APIRouter(tags=["fleet"])
probes = APIRouter(tags=["probes"])

_ADMINS = [Depends(require_admin)]
_PLAIN_TEXT: dict[str, Any] = {"content": {"text/plain": {}}}


@dataclass(frozen=True)
class WorkerList:
    data: list[WorkerEntry]
    next_cursor: str | None = None


@dataclass(frozen=True)
class MinuteList:
    data: list[Minute]
    next_cursor: str | None = None


@dataclass(frozen=True)
class Backlog:
    audio_seconds: float
    drain_seconds: float | None  # At the speed that the workers have now. Only admins are told.
    models: list[ModelBacklog]
    diarize_seconds: float = 0  # The audio that is yet to be diarized, over all models.


@dataclass(frozen=True)
class Health:
    status: str = "ok"


@router.get("/tenant")
def read_tenant(backend: BackendDep, caller: CallerDep) -> Tenant:
    """Get the caller's tenant, with its limits, its usage, and the secret that signs its webhooks."""
    tenant = replace(
        backend.ledger.tenants.all(caller.tenant)[0], actor=caller.actor, tenants=[*caller.tenants]
    )
    return replace(tenant, webhook_secret="", read_only=True) if caller.read_only else tenant


@router.get("/backlog")
def read_backlog(backend: BackendDep, caller: CallerDep, model: str | None = None) -> Backlog:
    """Get the audio that is yet to be transcribed. The total is above 0 while any audio waits or runs."""
    found = backend.ledger.backlog.by_model(backend.settings.offered_models, caller.scope)
    if not (found := [entry for entry in found if model in (None, entry.model)]):
        raise NotFound("unknown_model", "That model is not on offer.", "model")
    drain = None if caller.scope else _drain_seconds(found, backend.ledger.workers.alive())
    diarize = backend.ledger.backlog.diarize_seconds(caller.scope)
    return Backlog(round(sum(entry.audio_seconds for entry in found), 1), drain, found, diarize)


@router.get("/workers", dependencies=_ADMINS)
def list_workers(backend: BackendDep) -> WorkerList:
    return WorkerList(backend.ledger.workers.alive())


@router.get("/throughput", dependencies=_ADMINS)
def read_throughput(
    backend: BackendDep, minutes: Annotated[int, Query(ge=1, le=KEPT_MINUTES)] = 60
) -> MinuteList:
    """List the audio transcribed in each recent minute, oldest first. The last minute is incomplete."""
    return MinuteList(backend.ledger.workers.throughput(timedelta(minutes=minutes)))


@probes.get("/metrics", dependencies=_ADMINS, response_class=Response, responses={200: _PLAIN_TEXT})
def read_metrics(backend: BackendDep) -> Response:
    """Get the metrics for Prometheus. STENOPOOL_METRICS_PORT gives the same with no key."""
    return Response(generate_latest(backend.metrics), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@probes.get("/healthz")
async def health() -> Health:
    """Check that the process answers."""
    return Health()


@probes.get("/readyz")
def readiness(
    backend: BackendDep,
    writes: Annotated[bool, Query(description="False: a server that can only be read is ready too.")] = True,
) -> Health:
    """Check that a job could be stored. Redis need not answer, since a job is safe without its ticket."""
    backend.ledger.workers.alive()
    if writes:
        backend.write_check.check()
    return Health()


def _drain_seconds(backlog: list[ModelBacklog], workers: list[WorkerEntry]) -> float | None:
    """Return how long the slowest model needs for its backlog, or None if one has work and no speed."""
    speeds = {e.model: sum(w.speed for w in workers if w.model == e.model) for e in backlog}
    left = [(entry.audio_seconds, speeds[entry.model]) for entry in backlog if entry.audio_seconds]
    if not all(speed for _, speed in left):
        return None
    return round(max((seconds / speed for seconds, speed in left), default=0))
