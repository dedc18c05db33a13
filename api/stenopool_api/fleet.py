"""The fleet's state, the caller's own share of it, and the probes."""

from dataclasses import dataclass

from fastapi import APIRouter, Depends

from stenopool.ledger.workers import WorkerEntry
from stenopool.tenant import Tenant
from stenopool_api.auth import TheCaller, require_admin
from stenopool_api.backend import TheBackend

router = APIRouter(tags=["fleet"])
probes = APIRouter(tags=["probes"])


@dataclass(frozen=True)
class WorkerList:
    data: list[WorkerEntry]
    next_cursor: str | None = None


@dataclass(frozen=True)
class Health:
    status: str = "ok"


@router.get("/tenant")
def read_tenant(backend: TheBackend, caller: TheCaller) -> Tenant:
    """The key's own tenant: its limits, its use, and the secret that signs its webhooks."""
    return backend.ledger.tenants.all(caller.tenant)[0]


@router.get("/workers", dependencies=[Depends(require_admin)])
def list_workers(backend: TheBackend) -> WorkerList:
    return WorkerList(backend.ledger.workers.alive())


@probes.get("/healthz")
async def health() -> Health:
    """The process answers."""
    return Health()


@probes.get("/readyz")
def readiness(backend: TheBackend) -> Health:
    """The ledger answers. Redis need not, since a job is safe without its ticket."""
    backend.ledger.workers.alive()
    return Health()
