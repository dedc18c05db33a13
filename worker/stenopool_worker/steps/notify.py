"""The notify step tries once to deliver a webhook, signed as Standard Webhooks specifies."""

from datetime import UTC, datetime

from standardwebhooks.webhooks import Webhook

from stenopool.errors import StenopoolError
from stenopool.ledger.outbox import OutgoingWebhook
from stenopool.ledger.queue.claim import MAX_ATTEMPTS
from stenopool.network.http import HttpClient, Unreachable
from stenopool_worker.steps.context import StepContext

TIMEOUT_SECONDS = 15
_GONE = 410  # With this status a receiver asks for no further tries.


def notify(context: StepContext) -> None:
    claim = context.claim
    if not (outgoing := context.ledger.outbox.outgoing(claim)):
        return
    status, final = None, False
    try:
        if claim.attempt > MAX_ATTEMPTS:
            raise StenopoolError("attempts_exhausted", "Workers keep failing on it. Their logs say why.")
        status = _send(context, outgoing)
        error = None if 200 <= status < 300 else f"The receiver answered with status {status}."
        final = status == _GONE
    except Unreachable as failure:
        error = str(failure)
    except StenopoolError as refusal:
        error, final = refusal.message, True
    context.retry_on_outage(lambda: context.ledger.outbox.record(claim, status, error, final=final))


def _send(context: StepContext, outgoing: OutgoingWebhook) -> int:
    now = datetime.now(UTC)
    headers = {
        "Content-Type": "application/json",
        "webhook-id": outgoing.id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(outgoing.secret).sign(outgoing.id, now, outgoing.body),
    }
    client = HttpClient(context.settings.allow_hosts, TIMEOUT_SECONDS, context.is_void)
    with client.request("POST", outgoing.url, headers, outgoing.body.encode()) as reply:
        return reply.status
