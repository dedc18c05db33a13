"""The fleet's state, and the probes."""

from dataclasses import dataclass

from fastapi import APIRouter

from stenopool.ledger.workers import WorkerEntry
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


@router.get("/workers")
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
