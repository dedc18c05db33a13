"""This module opens the ledger for a process that is starting, and makes sure that it can use the schema."""

import structlog
from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_fixed

from stenopool.errors import Unavailable
from stenopool.ledger import Ledger
from stenopool.pipeline.tickets import Tickets
from stenopool.settings import Settings
from stenopool_migrations import check_schema, migrate

log = structlog.get_logger()


def open_ledger(settings: Settings, tickets: Tickets | None = None, *, wait: bool = False) -> Ledger:
    """Open the ledger. A lone server migrates it. A fleet only checks it, since its releases may differ."""
    ledger = Ledger(settings, tickets)
    retried = retry_if_exception_type(Unavailable if wait else ())
    make_usable = check_schema if settings.redis_url else migrate
    Retrying(retry=retried, wait=wait_fixed(2), before_sleep=_log_outage)(make_usable, ledger.database)
    return ledger


def _log_outage(state: RetryCallState) -> None:
    log.warning("waiting_for_database", message=str(state.outcome and state.outcome.exception()))
