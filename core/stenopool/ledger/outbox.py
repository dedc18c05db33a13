"""The outbox holds each webhook from the commit that ends its job or batch until it is delivered."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import sqlalchemy as sa
from pydantic_core import to_json

from stenopool.errors import printable
from stenopool.ids import new_id, not_found
from stenopool.ledger.database import AnyRow, Database, Transaction
from stenopool.ledger.queue.claim import Claim
from stenopool.ledger.queue.steps import add_steps, arrival_turn, live_claims, new_step, requeue
from stenopool.ledger.schema import steps, tenants, webhooks
from stenopool.network.addresses import redacted
from stenopool.pipeline.levels import FIRST_LEVEL
from stenopool.pipeline.step_kinds import NOTIFY
from stenopool.webhook import Delivery, Webhook, WebhookState

# With these pauses, a webhook is tried ten times in a little over a day.
PAUSES_SECONDS = (2, 10, 60, 300, 1800, 7200, 18_000, 36_000, 36_000)
_LOGGED_DELIVERIES = 50

_ITS_STEP = steps.c.webhook_id == webhooks.c.id
_LOG = sa.select(
    *(column for column in webhooks.c if column is not webhooks.c.body),
    sa.select(steps.c.ready_at).where(_ITS_STEP).scalar_subquery().label("next_at"),
).order_by(webhooks.c.id.desc())


@dataclass(frozen=True)
class OutgoingWebhook:
    id: str
    url: str
    body: str
    secret: str


def add_webhook(tx: Transaction, tenant: str, url: str, event: str, about: str, data: object) -> None:
    """Add a webhook and the step that sends it. `about` is the id of the job or the batch."""
    webhook_id, noun = new_id("msg"), about.partition("_")[0]
    body = to_json({"type": f"{noun}.{event}", "timestamp": tx.now, "data": data}).decode()
    row = {"id": webhook_id, "tenant": tenant, f"{noun}_id": about, "type": f"{noun}.{event}", "url": url}
    new = {"body": body, "state": "pending", "tries": 0, "deliveries": [], "created_at": tx.now}
    tx.sql.execute(webhooks.insert(), row | new)
    _queue(tx, webhook_id, tenant)


class Outbox:
    def __init__(self, database: Database) -> None:
        self._database = database

    def outgoing(self, claim: Claim) -> OutgoingWebhook | None:
        """Return what to send, or None if the webhook's job or batch has been deleted."""
        query = sa.select(*webhooks.c["id", "url", "body"], tenants.c.webhook_secret.label("secret")).where(
            webhooks.c.id == claim.owner, tenants.c.name == webhooks.c.tenant
        )
        with self._database.reading() as sql:
            row = sql.execute(query).first()
        return OutgoingWebhook(**row._asdict()) if row else None

    def record(self, claim: Claim, status: int | None, error: str | None, *, final: bool = False) -> None:
        """Log a try, and schedule the next if this one failed and was not the last."""
        with self._database.writing() as tx:
            row = _lock(tx, claim.owner)
            if not row or not live_claims(tx, [claim]):
                return
            again = error and not final and row.tries < len(PAUSES_SECONDS)
            log = [*row.deliveries, Delivery(tx.now, status, error and printable(error))]
            state: WebhookState = "pending" if again else "failed" if error else "delivered"
            _change(tx, row.id, state=state, tries=row.tries + 1, deliveries=log[-_LOGGED_DELIVERIES:])
            if again:
                requeue(tx, claim.step, timedelta(seconds=PAUSES_SECONDS[row.tries]))
            else:
                tx.sql.execute(steps.delete().where(steps.c.id == claim.step))

    def redeliver(self, webhook_id: str) -> None:
        """Send the webhook now, under the same id, and begin its schedule anew."""
        with self._database.writing() as tx:
            if not (row := _lock(tx, webhook_id)):
                raise not_found("msg", webhook_id)
            _change(tx, webhook_id, state="pending", tries=0)
            tx.sql.execute(steps.delete().where(steps.c.webhook_id == webhook_id))
            _queue(tx, webhook_id, row.tenant)

    def webhook(self, webhook_id: str, scope: str | None = None) -> Webhook:
        if found := self.page(1, scope=scope, id=webhook_id):
            return found[0]
        raise not_found("msg", webhook_id)

    def page(
        self, limit: int, before: str | None = None, scope: str | None = None, **equal: str | None
    ) -> list[Webhook]:
        """Return webhooks, newest first. `equal` names columns and the values that they must have."""
        wanted = [webhooks.c[name] == value for name, value in (equal | {"tenant": scope}).items() if value]
        query = _LOG.where(*wanted, *[webhooks.c.id < before] if before else []).limit(limit)
        with self._database.reading() as sql:
            return list(map(_webhook, sql.execute(query)))


def _queue(tx: Transaction, webhook_id: str, tenant: str) -> None:
    step = new_step(NOTIFY, tenant, arrival_turn(tx.now), tx.now, FIRST_LEVEL)  # Any release can send it.
    add_steps(tx, [step | {"webhook_id": webhook_id}])


def _lock(tx: Transaction, webhook_id: str) -> AnyRow | None:
    query = sa.select(*webhooks.c["id", "tenant", "tries", "deliveries"]).where(webhooks.c.id == webhook_id)
    return tx.sql.execute(query.with_for_update(key_share=True)).first()


def _change(tx: Transaction, webhook_id: str, state: WebhookState, **values: Any) -> None:
    tx.sql.execute(webhooks.update().where(webhooks.c.id == webhook_id).values(state=state, **values))


def _webhook(row: AnyRow) -> Webhook:
    about = row.job_id, row.batch_id
    return Webhook(
        row.id, row.type, redacted(row.url), *about, row.state, row.deliveries, row.next_at, row.created_at
    )
