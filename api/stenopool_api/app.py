"""This module assembles the application from its routes."""

from importlib.metadata import version

from fastapi import Depends, FastAPI
from prometheus_client import REGISTRY

from stenopool.ledger import Ledger
from stenopool.models.routing import Routing
from stenopool.settings import Settings
from stenopool.storage import Storage
from stenopool_api import dashboard, error_responses
from stenopool_api.auth.identity import Authenticator, identify
from stenopool_api.backend import Backend
from stenopool_api.metrics import CountReplies, with_fleet
from stenopool_api.openai import audio, models
from stenopool_api.parsing.query_parameters import QueryCheck
from stenopool_api.prompt_tokens import PromptTokens
from stenopool_api.routes import (
    batches,
    edits,
    fleet,
    jobs,
    playback,
    search,
    sessions,
    speakers,
    submit,
    submit_batch,
    webhooks,
)
from stenopool_api.streaming.watcher import JobWatcher
from stenopool_api.write_check import WriteCheck

_KEEP_ALIVE_SECONDS = 10


def create_app(settings: Settings, ledger: Ledger, storage: Storage) -> FastAPI:
    # FastAPI's pages for the OpenAPI document load scripts from another host.
    app = FastAPI(title="Stenopool", version=version("stenopool"), docs_url=None, redoc_url=None)
    watcher = JobWatcher(ledger.sessions, min(_KEEP_ALIVE_SECONDS, settings.lease_seconds / 3))
    metrics = with_fleet(REGISTRY, ledger, settings.offered_models)
    app.add_middleware(CountReplies)
    routing, tokens, write_check = Routing.of(settings), PromptTokens(ledger), WriteCheck(settings, ledger)
    app.state.backend = Backend(settings, ledger, storage, watcher, metrics, routing, tokens, write_check)
    app.state.authenticator = Authenticator(settings, ledger.tenants)
    error_responses.install(app)
    parts = (
        sessions,
        submit,
        jobs,
        edits,
        search,
        submit_batch,
        batches,
        speakers,
        webhooks,
        audio,
        models,
        fleet,
    )
    check_query = Depends(QueryCheck([playback.router, *(part.router for part in parts)]))
    checks = [Depends(identify), check_query]
    for part in parts:
        app.include_router(
            part.router, prefix="/v1", dependencies=checks, responses=error_responses.RESPONSES
        )
    app.include_router(fleet.probes, responses=error_responses.RESPONSES)
    app.include_router(playback.router, prefix="/v1", dependencies=[check_query])
    dashboard.install(app)
    return app
