"""What the routes work with."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request
from prometheus_client import CollectorRegistry

from stenopool.ledger import Ledger
from stenopool.pipeline.tickets import Tickets
from stenopool.settings import Settings
from stenopool.storage import Storage
from stenopool_api.auth.key_cache import KeyCache
from stenopool_api.auth.rate_limit import RateLimiter
from stenopool_api.streaming.watcher import JobWatcher


@dataclass(frozen=True)
class Backend:
    settings: Settings
    ledger: Ledger
    storage: Storage
    tickets: Tickets
    watcher: JobWatcher
    callers: KeyCache
    rates: RateLimiter
    metrics: CollectorRegistry


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


BackendDep = Annotated[Backend, Depends(_backend)]
