"""This module counts the API's replies, and reports the state of the whole fleet as the ledger has it."""

import collections
from collections.abc import Iterator, Mapping
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Metric
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stenopool.errors import Unavailable
from stenopool.job import KINDS, ROLES
from stenopool.ledger import Ledger

REPLIES = Counter("stenopool_api_replies", "Replies of this API process, by class of status.", ["status"])
for _class in ("2xx", "4xx", "5xx"):
    REPLIES.labels(_class)


class CountReplies:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def counting(message: Message) -> None:
            if message["type"] == "http.response.start":
                REPLIES.labels(f"{message['status'] // 100}xx").inc()
            await send(message)

        try:
            await self._app(scope, receive, counting)
        except Exception:
            REPLIES.labels("5xx").inc()  # Starlette sends the 500 from outside this middleware.
            raise


def with_fleet(own: Collector, ledger: Ledger, models: list[str]) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(own)
    registry.register(_Fleet(ledger, models))
    return registry


class _Fleet(Collector):
    def __init__(self, ledger: Ledger, models: list[str]) -> None:
        self._ledger, self._models = ledger, models

    def collect(self) -> Iterator[Metric]:
        try:
            found = list(self._read())
        except Unavailable:
            found = []
        yield GaugeMetricFamily("stenopool_ledger_up", "1 if the database answers.", bool(found))
        if tickets := self._ledger.database.tickets:
            meaning = "1 if Redis answers or none is used."
            yield GaugeMetricFamily("stenopool_redis_up", meaning, not tickets.are_down)
        yield from found

    def _read(self) -> Iterator[Metric]:
        backlog, waits = self._ledger.backlog.by_model(self._models), self._ledger.backlog.longest_waits()
        workers = self._ledger.workers.alive()
        roles = collections.Counter(role for worker in workers for role in worker.roles)
        left = {(entry.model,): entry.audio_seconds for entry in backlog}
        active = {(entry.model, "queued"): entry.queued_jobs for entry in backlog}
        active |= {(entry.model, "running"): entry.running_jobs for entry in backlog}
        yield _gauge("backlog_audio_seconds", "Audio that is yet to be transcribed.", ["model"], left)
        undiarized = {(): self._ledger.backlog.diarize_seconds()}
        yield _gauge("diarize_backlog_audio_seconds", "Audio that is yet to be diarized.", [], undiarized)
        yield _gauge("jobs", "Jobs that have not ended.", ["model", "state"], active)
        longest = {(kind,): waits.get(kind, 0) for kind in KINDS}
        yield _gauge("oldest_wait_seconds", "How long the oldest ready step has waited.", ["kind"], longest)
        failing = {(): self._ledger.watches.count_failing()}
        yield _gauge("watches_failing", "Watches whose last three looks have failed.", [], failing)
        yield _gauge("workers", "Workers that are alive.", ["role"], {(role,): roles[role] for role in ROLES})


def _gauge(name: str, meaning: str, labels: list[str], values: Mapping[Any, float]) -> Metric:
    gauge = GaugeMetricFamily(f"stenopool_{name}", meaning, labels=labels)
    for labelled, value in values.items():
        gauge.add_metric(labelled, value)
    return gauge
