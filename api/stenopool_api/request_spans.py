"""This module gives each request that may start work a span, which the job's trace begins with."""

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send
from structlog.contextvars import bound_contextvars

from stenopool import tracing


class RequestSpans:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST":
            return await self._app(scope, receive, send)
        with (
            tracing.request("POST", Headers(scope=scope).get("traceparent")) as span,
            bound_contextvars(trace_id=f"{span.get_span_context().trace_id:032x}"),
        ):
            try:
                await self._app(scope, receive, send)
            finally:
                if (
                    "endpoint" in scope
                ):  # Otherwise no route has this path, which is then the caller's own text.
                    names = {value: f"{{{name}}}" for name, value in scope["path_params"].items()}
                    span.update_name(
                        "POST " + "/".join(names.get(part, part) for part in scope["path"].split("/"))
                    )
