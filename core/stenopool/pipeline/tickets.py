"""A ticket is a message that says only that work waits in a queue.

The ledger decides who does what, so a ticket may be lost or doubled, and sending one never blocks or fails.
"""

import threading
from typing import TYPE_CHECKING, Protocol

import structlog

if TYPE_CHECKING:
    from celery import Celery

TASK_NAME = "stenopool.work"
_REDIS_TIMEOUT_SECONDS = 5
# Enough to wake a large fleet. More would pile up while a model has no worker.
_MAX_WAITING_TICKETS = 64

log = structlog.get_logger()


class Tickets(Protocol):
    def send(self, queue: str) -> None: ...


class LocalTickets:
    """These tickets pass between the threads of one process."""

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

    def take_any(self) -> str:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting)
            return self._waiting.pop()


class RedisTickets:
    """These tickets are Celery messages. A thread of their own sends them, so Redis holds up no caller."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._outbox = LocalTickets()
        threading.Thread(target=self._publish_forever, name="tickets", daemon=True).start()

    def send(self, queue: str) -> None:
        self._outbox.send(queue)

    def _publish_forever(self) -> None:
        from redis import Redis

        app = celery_app(self._url)
        redis = Redis.from_url(self._url, socket_timeout=_REDIS_TIMEOUT_SECONDS)
        while True:
            queue = self._outbox.take_any()
            try:
                if redis.llen(queue) < _MAX_WAITING_TICKETS:
                    app.send_task(TASK_NAME, args=(queue,), queue=queue)
            except Exception as error:  # Whatever went wrong, the workers' timers send the ticket again.
                log.warning("ticket_not_sent", queue=queue, cause=str(error))


def celery_app(redis_url: str) -> "Celery":
    from celery import Celery

    app = Celery("stenopool", broker=redis_url, set_as_current=False)
    app.conf.update(
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        # Without these, publishing to a frozen Redis blocks for ever.
        broker_transport_options={
            "socket_timeout": _REDIS_TIMEOUT_SECONDS,
            "socket_connect_timeout": _REDIS_TIMEOUT_SECONDS,
            "max_retries": 0,
        },
        task_publish_retry=False,
        task_ignore_result=True,
        # Together these keep a busy worker from taking the tickets that an idle one could use.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
    )
    return app
