"""Every refusal, on every route, has one shape."""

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

from stenopool import errors

_STATUS = {
    errors.Unauthorized: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.TooLarge: 413,
    errors.Unavailable: 503,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "2"}}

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
    "503": {"model": Refusal, "description": "The database or the storage is down. Try again."},
}


def install(app: FastAPI) -> None:
    @app.exception_handler(errors.StenopoolError)
    async def ours(request: Request, error: errors.StenopoolError) -> JSONResponse:
        status, message = _STATUS.get(type(error), 400), error.message
        if status == 503:  # The cause names hosts, which are the operator's business.
            log.warning("request_failed", cause=error.code, message=message)
            message = "The database or the storage is unavailable. Try again shortly."
        return _refuse(status, error.code, message, error.param, _HEADERS.get(status))

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> JSONResponse:
        first = error.errors()[0]
        return _refuse(400, "invalid_parameter", f"{first['loc'][-1]}: {first['msg']}", str(first["loc"][-1]))

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> JSONResponse:
        return _refuse(
            error.status_code, HTTPStatus(error.status_code).name.lower(), error.detail, None, error.headers
        )

    @app.exception_handler(ClientDisconnect)
    async def abandoned(request: Request, error: ClientDisconnect) -> JSONResponse:
        return _refuse(400, "incomplete_upload", "The connection closed before the body was complete.")

    @app.exception_handler(Exception)
    async def unexpected(request: Request, error: Exception) -> JSONResponse:
        return _refuse(500, "internal_error", "The server failed. Its log has the cause.")


def _refuse(
    status: int, code: str, message: str, param: str | None = None, headers: Mapping[str, str] | None = None
) -> JSONResponse:
    kind = (
        "server_error"
        if status >= 500
        else "authentication_error"
        if status == 401
        else "invalid_request_error"
    )
    return JSONResponse(
        asdict(Refusal(Problem(code, errors.printable(message), kind, param))), status, headers
    )
