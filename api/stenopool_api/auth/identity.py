"""This module identifies the caller by API key. A server with no keys accepts only local callers."""

import ipaddress
import secrets
from typing import Annotated
from urllib.parse import unquote

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from stenopool.errors import Forbidden, Unauthorized
from stenopool.ledger.tenants import Tenants
from stenopool.settings import Settings
from stenopool.tenant import Caller
from stenopool_api.auth.key_cache import KeyCache
from stenopool_api.auth.rate_limit import RateLimiter

_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


class Authenticator:
    def __init__(self, settings: Settings, tenants: Tenants) -> None:
        self._first_key, self._keys, self._limiter = settings.api_key, KeyCache(tenants), RateLimiter()

    async def caller(self, request: Request, key: str) -> Caller:
        """Return the holder of the key, unless it is unknown or its tenant has made too many requests."""
        first_key = self._first_key
        if first_key and secrets.compare_digest(key.encode(), first_key.get_secret_value().strip().encode()):
            return Caller()
        if key and (caller := await self._keys.holder(key)):
            if caller.limits and caller.limits.requests_per_minute:
                self._limiter.admit(caller.tenant, caller.limits.requests_per_minute)
            return caller
        if first_key is not None or not await self._keys.keyless():
            raise Unauthorized("invalid_api_key", "Send a valid key as `Authorization: Bearer KEY`.")
        _check_local(request)
        return Caller()


async def identify(request: Request, bearer: _Bearer) -> Caller:
    """Return the caller. A read-only key is refused every method but GET and HEAD, which change nothing."""
    caller = await _authenticate(request, bearer.credentials if bearer else "")
    if caller.read_only and request.method not in ("GET", "HEAD"):
        raise Forbidden("read_only_key", "This key may read and listen, but not change anything.")
    return caller


async def _identify_for_playback(request: Request, bearer: _Bearer) -> Caller:
    """Also accept the key from a cookie. Only playback does, so a forged request can do nothing else."""
    key = bearer.credentials if bearer else unquote(request.cookies.get("stenopool_key", ""))
    return await _authenticate(request, key)


async def _authenticate(request: Request, key: str) -> Caller:
    authenticator: Authenticator = request.app.state.authenticator
    return await authenticator.caller(request, key)


CallerDep = Annotated[Caller, Depends(identify)]
PlaybackCallerDep = Annotated[Caller, Depends(_identify_for_playback)]


async def require_admin(caller: CallerDep) -> None:
    if caller.scope:
        raise Forbidden("admin_only", "This needs an admin key.")


def _check_local(request: Request) -> None:
    """Refuse other sites' pages, which could otherwise submit jobs or, by DNS rebinding, read them."""
    own = f"//{request.url.netloc}"
    is_cross_site = request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
    is_own_origin = request.headers.get("origin", own).endswith(own)
    if is_cross_site or not is_own_origin or not is_loopback(request.url.hostname or ""):
        raise Forbidden("key_required", "Set STENOPOOL_API_KEY to be called by another name or from a page.")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
