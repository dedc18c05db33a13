"""This module assembles the application from its routes."""

from importlib.metadata import version

from fastapi import Depends, FastAPI
from prometheus_client import REGISTRY

from stenopool import tracing
from stenopool.ledger import Ledger
from stenopool.models.routing import Routing
from stenopool.settings import Settings
from stenopool.storage import Storage
from stenopool_api import asr, dashboard, error_responses
from stenopool_api.auth.audit_trail import AuditTrail
from stenopool_api.auth.identity import Authenticator, identify
from stenopool_api.auth.revocation import EndRevokedReplies
from stenopool_api.backend import Backend
from stenopool_api.metrics import CountReplies, with_fleet
from stenopool_api.openai import audio, models
from stenopool_api.parsing.query_parameters import QueryCheck
from stenopool_api.prompt_tokens import PromptTokens
from stenopool_api.request_spans import RequestSpans
from stenopool_api.routes import (
    batches,
    edits,
    fleet,
    insights,
    jobs,
    login,
    playback,
    records,
    search,
    sessions,
    speakers,
    submit,
    submit_batch,
    watches,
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
    app.add_middleware(EndRevokedReplies)
    app.add_middleware(CountReplies)
    if tracing.provider():
        app.add_middleware(RequestSpans)
    routing, tokens, write_check = Routing.of(settings), PromptTokens(ledger), WriteCheck(settings, ledger)
    app.state.backend = Backend(settings, ledger, storage, watcher, metrics, routing, tokens, write_check)
    app.state.authenticator = Authenticator(settings, ledger)
    error_responses.install(app)
    _add_routes(app)
    dashboard.install(app)
    return app


def _add_routes(app: FastAPI) -> None:
    """Every route but the probes and the sign-in is added here, behind the audit trail."""
    parts = [sessions, submit, jobs, edits, insights, search, submit_batch, batches, speakers, watches]
    routers = [part.router for part in (*parts, webhooks, records, audio, models, fleet)]
    check_query, trail = Depends(QueryCheck([playback.router, *routers])), AuditTrail()
    # With this scope, a dependency ends before the reply is sent.
    audited, responses = Depends(trail.of_request, scope="function"), error_responses.RESPONSES
    for router in routers:
        app.include_router(
            router, prefix="/v1", dependencies=[Depends(identify), check_query, audited], responses=responses
        )
    app.include_router(asr.router, dependencies=[audited], responses=responses)
    app.include_router(
        playback.router,
        prefix="/v1",
        dependencies=[check_query, Depends(trail.of_playback, scope="function")],
    )
    app.include_router(fleet.probes, responses=responses)
    app.include_router(login.router)
