"""Notify: try once to deliver a webhook, signed as Standard Webhooks specifies."""

from datetime import UTC, datetime

from stenopool.errors import StenopoolError
from stenopool.ledger.outbox import OutgoingWebhook
from stenopool.ledger.queue.claim import MAX_ATTEMPTS, Claim
from stenopool.network.http import Unreachable
from stenopool_worker.steps.context import StepContext

TIMEOUT_SECONDS = 15
_GONE = 410  # How a receiver says that it wants no more.


def notify(context: StepContext, claims: list[Claim]) -> None:
    (claim,) = claims
    if not (letter := context.ledger.outbox.letter(claim)):
        return
    status, final = None, False
    try:
        if claim.attempt > MAX_ATTEMPTS:
            raise StenopoolError("attempts_exhausted", "Workers keep failing on it. Their logs say why.")
        status = _send(context, letter)
        error = None if 200 <= status < 300 else f"The receiver answered with status {status}."
        final = status == _GONE
    except Unreachable as trouble:
        error = str(trouble)
    except StenopoolError as refusal:
        error, final = refusal.message, True
    context.retry_on_outage(lambda: context.ledger.outbox.record(claim, status, error, final=final))


def _send(context: StepContext, letter: OutgoingWebhook) -> int:
    from standardwebhooks.webhooks import Webhook

    from stenopool.network.http import HttpClient

    now = datetime.now(UTC)
    headers = {
        "Content-Type": "application/json",
        "webhook-id": letter.id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(letter.secret).sign(letter.id, now, letter.body),
    }
    web = HttpClient(context.settings.allow_hosts, TIMEOUT_SECONDS)
    with web.request("POST", letter.url, headers, letter.body.encode()) as reply:
        return reply.status
