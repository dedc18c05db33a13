"""This module connects to Redis, directly or through Sentinel. Every connection is Celery's own."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlencode

from stenopool.errors import StenopoolError
from stenopool.settings import Settings

if TYPE_CHECKING:
    from celery import Celery
    from kombu import Connection
    from redis import Redis

# Without these, a request to a frozen Redis blocks for ever.
_TIMEOUTS = {"socket_timeout": 5, "socket_connect_timeout": 5}
_CERT_REQS = {"none": ssl.CERT_NONE, "optional": ssl.CERT_OPTIONAL, "required": ssl.CERT_REQUIRED}


def celery_app(settings: Settings) -> "Celery":
    from celery import Celery

    address, _, query = (settings.redis_url or "").partition("?")
    options = dict(parse_qsl(query))
    wants_tls = options.pop("ssl", "").lower() == "true" or address.startswith("rediss:")
    tls = (
        _take_tls_options(options, settings)
        if wants_tls or any(n.startswith("ssl_") for n in options)
        else {}
    )
    sentinel = _take_sentinel_options(options, tls) if address.startswith("sentinel:") else {}
    if sentinel:
        address = _with_one_database(address)
    app = Celery("stenopool", broker=f"{address}?{urlencode(options)}".rstrip("?"), set_as_current=False)
    app.conf.update(
        broker_use_ssl=tls,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_transport_options=_TIMEOUTS | sentinel | {"max_retries": 0},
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


@contextmanager
def connected(app: "Celery") -> Iterator[tuple["Connection", "Redis"]]:
    """Give a connection for sending tasks, and the Redis client beneath it."""
    with app.connection_for_write() as connection:
        yield connection, connection.default_channel.client  # type: ignore[attr-defined]


def check_redis(settings: Settings) -> None:
    """Raise StenopoolError if Redis is of a kind that cannot be used, and any other error if it is down."""
    from redis import ResponseError

    # An access list may forbid INFO.
    with connected(celery_app(settings)) as (_, redis), suppress(ResponseError):
        if redis.info("cluster").get("cluster_enabled"):
            message = "STENOPOOL_REDIS_URL is a Redis Cluster, which cannot be used. Give one server."
            raise StenopoolError("invalid_setting", message)


def _take_tls_options(options: dict[str, str], settings: Settings) -> dict[str, Any]:
    """Remove the TLS options from an address's, and return them. Celery by itself verifies no certificate."""
    tls: dict[str, Any] = {name: options.pop(name) for name in list(options) if name.startswith("ssl_")}
    wanted = tls.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    if wanted not in _CERT_REQS:
        message = f"STENOPOOL_REDIS_URL: ssl_cert_reqs must be one of {', '.join(_CERT_REQS)}."
        raise StenopoolError("invalid_setting", message)
    checks_name = wanted != "none" and tls.get("ssl_check_hostname", "").lower() != "false"
    authority = {"ssl_ca_certs": str(settings.redis_ca_file.expanduser())} if settings.redis_ca_file else {}
    return authority | tls | {"ssl_cert_reqs": _CERT_REQS[wanted], "ssl_check_hostname": checks_name}


def _take_sentinel_options(options: dict[str, str], tls: dict[str, Any]) -> dict[str, Any]:
    if "master_name" not in options:
        message = "STENOPOOL_REDIS_URL: an address of Sentinel must end with ?master_name=NAME."
        raise StenopoolError("invalid_setting", message)
    login = {name: options.pop(f"sentinel_{name}", None) for name in ("username", "password")}
    own = _TIMEOUTS | login | tls | {"ssl": bool(tls)}
    return {"master_name": options.pop("master_name"), "sentinel_kwargs": own}


def _with_one_database(address: str) -> str:
    """Repeat the login and the database in each Sentinel's address, since Celery reads them separately."""
    parts = [part.strip().removeprefix("sentinel://").rpartition("@") for part in address.split(";") if part]
    login = next((f"{login}@" for login, _, _ in parts if login), "")
    places = [place.partition("/") for _, _, place in parts]
    database = next((database for _, _, database in places if database), "0")
    return ";".join(f"sentinel://{login}{host}/{database}" for host, _, _ in places)
