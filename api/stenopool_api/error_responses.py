"""This module turns every error, on every route, into a response of one shape."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from http import HTTPStatus
from typing import Any

import structlog
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from stenopool.errors import Outage, ServerFault, StenopoolError, TooMany, printable

_TYPES = {401: "authentication_error", 429: "rate_limit_error", 500: "server_error", 503: "server_error"}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    # Without this header, OpenAI's client uploads again after 409 and 500.
    409: {"X-Should-Retry": "false"},
    500: {"X-Should-Retry": "false"},
    503: {"Retry-After": "2"},
}

log = structlog.get_logger()


@dataclass(frozen=True)
class Problem:
    code: str
    message: str
    type: str
    param: str | None


@dataclass(frozen=True)
class Refusal:
    error: Problem


RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Refusal, "description": "The request is refused."},
    "5XX": {"model": Refusal, "description": "The server failed. After 503, try again."},
}


def error_body(error: StenopoolError) -> Refusal:
    message = printable(error.message)
    if error.status == 503:  # The cause names hosts, which are the operator's business.
        log.warning("request_failed", cause=error.code, message=message)
        general = "The server, its database or its storage is unavailable. Try again shortly."
        message = error.summary if isinstance(error, Outage) else general
    kind = _TYPES.get(error.status, "invalid_request_error")
    return Refusal(Problem(error.code, message, kind, error.param))


def install(app: FastAPI) -> None:
    @app.exception_handler(StenopoolError)
    async def handle_stenopool_error(request: Request, error: StenopoolError) -> JSONResponse:
        later = {"Retry-After": str(error.retry_after)} if isinstance(error, TooMany) else None
        return _error_response(error, headers=later)

    @app.exception_handler(RequestValidationError)
    async def handle_invalid_request(request: Request, error: RequestValidationError) -> JSONResponse:
        first = error.errors()[0]
        param = str(first["loc"][:2][-1])
        return _error_response(StenopoolError("invalid_parameter", f"{param}: {first['msg']}", param))

    @app.exception_handler(HTTPException)
    async def handle_http_error(request: Request, error: HTTPException) -> JSONResponse:
        code = HTTPStatus(error.status_code).name.lower()
        return _error_response(StenopoolError(code, error.detail), error.status_code, error.headers)

    @app.exception_handler(ClientDisconnect)
    async def handle_disconnect(request: Request, error: ClientDisconnect) -> JSONResponse:
        return _error_response(StenopoolError("incomplete_upload", "The connection closed before the reply."))

    @app.exception_handler(Exception)
    async def handle_unexpected_error(request: Request, error: Exception) -> JSONResponse:
        # Starlette raises the error again after this reply, and Uvicorn logs it with its traceback.
        message = f"The server failed with {type(error).__name__}. Its log has the traceback."
        return _error_response(ServerFault("internal_error", message))


def _error_response(
    error: StenopoolError, status: int | None = None, headers: Mapping[str, str] | None = None
) -> JSONResponse:
    body = asdict(error_body(error))
    return JSONResponse(body, status or error.status, headers or _HEADERS.get(error.status))
