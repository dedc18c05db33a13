"""This module has the routes that show the delivery log and send a webhook again."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query

from stenopool.ids import check_id, id_pattern
from stenopool.webhook import Webhook, WebhookList, WebhookState
from stenopool_api.auth.identity import CallerDep
from stenopool_api.backend import BackendDep
from stenopool_api.routes.paging import AnyBatchId, AnyJobId, Limit, paged

router = APIRouter(prefix="/webhooks", tags=["webhooks"])


def _own_webhook(backend: BackendDep, caller: CallerDep, webhook_id: str) -> Webhook:
    return backend.ledger.outbox.webhook(check_id("msg", webhook_id), caller.scope)


_Own = Annotated[Webhook, Depends(_own_webhook)]


@router.get("")
def list_webhooks(
    backend: BackendDep,
    caller: CallerDep,
    limit: Limit = 50,
    cursor: Annotated[str | None, Query(pattern=id_pattern("msg"))] = None,
    state: WebhookState | None = None,
    job: AnyJobId = None,
    batch: AnyBatchId = None,
) -> WebhookList:
    """List the webhooks with their tries, newest first."""
    outbox = backend.ledger.outbox
    found = outbox.page(limit + 1, cursor, caller.scope, state=state, job_id=job, batch_id=batch)
    return WebhookList(*paged(found, limit))


@router.get("/{webhook_id}")
async def read_webhook(webhook: _Own) -> Webhook:
    return webhook


@router.post("/{webhook_id}/redeliver")
def redeliver_webhook(backend: BackendDep, webhook: _Own) -> Webhook:
    """Send the webhook again now, with the same `webhook-id`."""
    backend.ledger.outbox.redeliver(webhook.id)
    return backend.ledger.outbox.webhook(webhook.id)
