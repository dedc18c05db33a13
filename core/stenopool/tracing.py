"""This module makes a job one trace, if the standard OTEL_ variables name a collector.

A span holds ids, kinds and numbers, and never a name, an option, a word or an error's text. The provider is
private, so that no library adds spans of its own. With no collector, nothing of OpenTelemetry is imported.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, Any

from stenopool.errors import StenopoolError

if TYPE_CHECKING:
    from opentelemetry.context import Context
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.trace import Span

_FLUSH_MILLISECONDS = 2000
Attributes = Mapping[str, str | int]


@cache
def provider() -> "TracerProvider | None":
    has_collector = any(os.environ.get(f"OTEL_EXPORTER_OTLP_{part}ENDPOINT") for part in ("", "TRACES_"))
    is_off = (
        os.environ.get("OTEL_SDK_DISABLED", "").lower() == "true"
        or os.environ.get("OTEL_TRACES_EXPORTER") == "none"
    )
    if is_off or not has_collector:
        return None
    try:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
    except ImportError:
        raise StenopoolError(
            "invalid_setting", "OTEL_ names a collector, so install stenopool[traces]."
        ) from None
    made = TracerProvider(
        resource=Resource.create({"service.name": os.environ.get("OTEL_SERVICE_NAME", "stenopool")})
    )
    made.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    return made


def flush() -> None:
    if provider.cache_info().currsize and (made := provider()):
        made.force_flush(_FLUSH_MILLISECONDS)


@contextmanager
def request(name: str, traceparent: str | None) -> Iterator["Span"]:
    """Begin the span of a request, below the caller's own if it has sent one."""
    from opentelemetry.trace import SpanKind, use_span

    span = _start(name, _parent(traceparent), {}, kind=SpanKind.SERVER)
    with use_span(span, end_on_exit=True, record_exception=False, set_status_on_exception=False):
        yield span


def begin_job(job_id: str, tenant: str, *, is_alone: bool) -> str | None:
    """Return the context to store with a new job. A batch's jobs are many, so each begins its own trace."""
    if not _is_on():
        return None
    span = _start(
        "submit", None if is_alone else _parent(None), {"stenopool.job": job_id, "stenopool.tenant": tenant}
    )
    span.end()
    own = span.get_span_context()
    return f"00-{own.trace_id:032x}-{own.span_id:016x}-{own.trace_flags:02x}"


def record(name: str, traceparent: str, start: datetime, end: datetime, attributes: Attributes) -> None:
    if _is_on():
        first, last = (round(time.timestamp() * 1e6) * 1000 for time in (start, max(start, end)))
        _start(name, _parent(traceparent), attributes, start_time=first).end(last)


def trace_id(traceparent: str) -> str:
    return traceparent.split("-")[1]


def _is_on() -> bool:
    """A server checks its setting as it starts. A local run may have inherited the variables by chance."""
    with suppress(StenopoolError):
        return provider() is not None
    return False


def _parent(traceparent: str | None) -> "Context":
    from opentelemetry.context import Context
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    return TraceContextTextMapPropagator().extract(
        {"traceparent": traceparent} if traceparent else {}, Context()
    )


def _start(name: str, parent: "Context | None", attributes: Attributes, **how: Any) -> "Span":
    made = provider()
    assert made
    return made.get_tracer("stenopool").start_span(name, parent, attributes=attributes, **how)
