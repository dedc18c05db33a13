"""What the routes work with."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request
from prometheus_client import CollectorRegistry

from stenopool.ledger import Ledger
from stenopool.settings import Settings
from stenopool.storage import Storage
from stenopool.tickets import Tickets
from stenopool_api.callers import Callers
from stenopool_api.rates import Rates
from stenopool_api.watcher import Watcher


@dataclass(frozen=True)
class Backend:
    settings: Settings
    ledger: Ledger
    storage: Storage
    tickets: Tickets
    watcher: Watcher
    callers: Callers
    rates: Rates
    metrics: CollectorRegistry


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


TheBackend = Annotated[Backend, Depends(_backend)]
