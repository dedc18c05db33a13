"""Who is calling: the holder of a key or, on a server that has none, this machine."""

import ipaddress
import secrets
from typing import Annotated
from urllib.parse import unquote

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from stenopool.errors import Forbidden, Unauthorized
from stenopool.tenant import Caller
from stenopool_api.backend import Backend, BackendDep

_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


async def identify(backend: BackendDep, request: Request, bearer: _Bearer) -> Caller:
    return await _caller(backend, request, bearer.credentials if bearer else "")


async def _identify_listener(backend: BackendDep, request: Request, bearer: _Bearer) -> Caller:
    """Only a route that plays takes a cookie, so a forged request can do nothing else with it."""
    shown = bearer.credentials if bearer else unquote(request.cookies.get("stenopool_key", ""))
    return await _caller(backend, request, shown)


async def _caller(backend: Backend, request: Request, shown: str) -> Caller:
    first_key = backend.settings.api_key
    if first_key and secrets.compare_digest(shown.encode(), first_key.get_secret_value().strip().encode()):
        return Caller()
    if shown and (caller := await backend.callers.holder(shown)):
        if caller.limits and caller.limits.requests_per_minute:
            backend.rates.admit(caller.tenant, caller.limits.requests_per_minute)
        return caller
    if first_key is not None or not await backend.callers.keyless():
        raise Unauthorized("invalid_api_key", "Send a valid key as `Authorization: Bearer KEY`.")
    _check_local(request)
    return Caller()


CallerDep = Annotated[Caller, Depends(identify)]
PlaybackCallerDep = Annotated[Caller, Depends(_identify_listener)]


async def require_admin(caller: CallerDep) -> None:
    if caller.scope:
        raise Forbidden("admin_only", "This needs an admin key.")


def _check_local(request: Request) -> None:
    """Any web page in this machine's browser could otherwise submit jobs or, by DNS rebinding, read them."""
    own = f"//{request.url.netloc}"
    foreign = request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
    if (
        foreign
        or not is_loopback(request.url.hostname or "")
        or not request.headers.get("origin", own).endswith(own)
    ):
        raise Forbidden("key_required", "Set STENOPOOL_API_KEY to be called by another name or from a page.")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
