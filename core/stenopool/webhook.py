"""This module defines a webhook and its delivery log as users see them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

WebhookState = Literal["pending", "delivered", "failed"]


@dataclass(frozen=True)
class Delivery:
    """One attempt to send a webhook. The reply's body is dropped, so no webhook can serve to read a page."""

    at: datetime
    status: int | None
    error: str | None


@dataclass(frozen=True)
class Webhook:
    id: str
    type: str
    url: str
    job_id: str | None
    batch_id: str | None
    state: WebhookState
    deliveries: list[Delivery]
    next_at: datetime | None
    created_at: datetime


@dataclass(frozen=True)
class WebhookList:
    data: list[Webhook]
    next_cursor: str | None
