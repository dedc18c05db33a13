"""This module gives the routes the settings, the ledger and the storage that they work with."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request
from prometheus_client import CollectorRegistry

from stenopool.ledger import Ledger
from stenopool.models.routing import Routing
from stenopool.settings import Settings
from stenopool.storage import Storage
from stenopool_api.prompt_tokens import PromptTokens
from stenopool_api.streaming.watcher import JobWatcher
from stenopool_api.write_check import WriteCheck


@dataclass(frozen=True)
class Backend:
    settings: Settings
    ledger: Ledger
    storage: Storage
    watcher: JobWatcher
    metrics: CollectorRegistry
    routing: Routing
    prompt_tokens: PromptTokens
    write_check: WriteCheck


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


BackendDep = Annotated[Backend, Depends(_backend)]
