"""A ticket is a message that says only that work waits in a queue.

The ledger decides who does what, so a ticket may be lost or doubled, and sending one never blocks or fails.
"""

import threading
import time
from math import inf
from typing import TYPE_CHECKING, Protocol

import structlog

from stenopool.pipeline.broker import celery_app, connected
from stenopool.settings import Settings

if TYPE_CHECKING:
    from celery import Celery

TASK_NAME = "stenopool.work"
# This many tickets in a queue wake a large fleet. More would pile up while a model has no worker.
_MAX_WAITING_TICKETS = 64
_PING_SECONDS = 2
# Celery waits up to 32 s between its tries to connect, so it may still be away after Redis is back.
_FALLBACK_SECONDS = 40

log = structlog.get_logger()


class Tickets(Protocol):
    are_down: bool

    def send(self, queue: str) -> None: ...


class LocalTickets:
    """These tickets pass between the threads of one process."""

    are_down = False

    def __init__(self) -> None:
        self._waiting: set[str] = set()
        self._changed = threading.Condition()

    def send(self, queue: str) -> None:
        with self._changed:
            self._waiting.add(queue)
            self._changed.notify_all()

    def take(self, queue: str, timeout: float) -> bool:
        with self._changed:
            came = self._changed.wait_for(lambda: queue in self._waiting, timeout)
            self._waiting.discard(queue)
            return came

    def take_any(self, timeout: float) -> str | None:
        with self._changed:
            return self._waiting.pop() if self._changed.wait_for(lambda: self._waiting, timeout) else None


class RedisTickets:
    """These tickets are Celery messages. A thread of their own sends them, so Redis holds up no caller.

    While Redis is down, tickets also go to `fallback`, from which a worker's own threads can take them.
    """

    def __init__(self, settings: Settings) -> None:
        self.are_down = False
        self.fallback = LocalTickets()
        self._outbox, self._failed_at = LocalTickets(), -inf
        app = celery_app(settings)
        threading.Thread(target=self._publish_forever, args=(app,), name="tickets", daemon=True).start()

    def send(self, queue: str) -> None:
        self._outbox.send(queue)
        if time.monotonic() - self._failed_at < _FALLBACK_SECONDS:
            self.fallback.send(queue)

    def _publish_forever(self, app: "Celery") -> None:
        while True:
            try:
                self._publish(app)
            except Exception as error:  # Whatever went wrong, the workers' timers send the ticket again.
                if not self.are_down:
                    log.warning("ticket_not_sent", cause=str(error))
                self.are_down, self._failed_at = True, time.monotonic()
                time.sleep(1)

    def _publish(self, app: "Celery") -> None:
        with connected(app) as (connection, redis):
            while True:
                if (queue := self._outbox.take_any(_PING_SECONDS)) is None:
                    redis.ping()
                elif redis.llen(queue) < _MAX_WAITING_TICKETS:
                    app.send_task(TASK_NAME, args=(queue,), queue=queue, connection=connection)
                if self.are_down:
                    log.info("redis_is_back")
                    self.are_down = False
