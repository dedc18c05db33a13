"""This module identifies the caller by a key, an access token or a login's cookie.

A server with no keys and no single sign-on accepts only local callers.
"""

import base64
import ipaddress
import secrets
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Annotated
from urllib.parse import unquote

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from stenopool.errors import Forbidden, Unauthorized
from stenopool.ledger import Ledger
from stenopool.settings import Settings
from stenopool.tenant import Caller, Identity
from stenopool_api.auth.grants import Grants
from stenopool_api.auth.key_cache import KeyCache
from stenopool_api.auth.rate_limit import RateLimiter

if TYPE_CHECKING:
    from stenopool_api.auth.provider import Provider

LOGIN_COOKIE = "stenopool_login"
_READS = ("GET", "HEAD")
_DASHBOARD_READS_PER_MINUTE = 1200
_TOKEN_CHECKS_AT_ONCE = 4  # A provider that hangs must not take the threads that keys need.
_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


class Authenticator:
    def __init__(self, settings: Settings, ledger: Ledger) -> None:
        self.grants, self.provider = Grants(settings), _provider(settings)
        self.provider_threads = CapacityLimiter(_TOKEN_CHECKS_AT_ONCE)
        self._settings, self._ledger, self._keys = settings, ledger, KeyCache(ledger.tenants)
        self._requests, self._refusals = RateLimiter(), RateLimiter()
        self._users_of_first_key: set[str] = set()

    async def admit(self, request: Request, key: str, *, is_player: bool = False) -> Caller:
        """Return the caller, unless they are unknown or have made too many requests."""
        try:
            caller = await self.caller(request, key)
        except Unauthorized:
            self.count_refusal(request)
            raise
        if caller.limits and (most := caller.limits.requests_per_minute):
            # An open dashboard polls, which must not stop its team's programs. So it has its own allowance.
            if request.method in _READS and (is_player or "stenopool-dashboard" in request.headers):
                self._requests.admit(
                    f"dashboard {caller.actor}", _DASHBOARD_READS_PER_MINUTE, "A dashboard may make"
                )
            else:
                self._requests.admit(caller.tenant, most, "This tenant may make")
        request.state.identify_again = partial(self.caller, request, key)
        return caller

    def count_refusal(self, request: Request) -> None:
        most = self._settings.refusals_per_minute
        self._refusals.admit(address_of(request), most, "Without a valid key, an address may make")

    async def caller(self, request: Request, key: str) -> Caller:
        if self._is_first_key(request, key):
            return Caller(actor="STENOPOOL_API_KEY")
        if self.provider and key.count(".") == 2:
            claims = await to_thread.run_sync(self.provider.access_claims, key, limiter=self.provider_threads)
            return await to_thread.run_sync(self._person, request, self.grants.identity(claims))
        if key and (caller := await self._keys.holder(key)):
            return caller
        if not key and self.provider and (secret := request.cookies.get(LOGIN_COOKIE)):
            check_own_site(request, self._settings)
            if identity := await to_thread.run_sync(self._ledger.logins.identity, secret):
                return await to_thread.run_sync(self._person, request, identity)
        if self._settings.api_key is not None or self.provider or not await self._keys.keyless():
            raise Unauthorized("invalid_api_key", "Send a valid key as `Authorization: Bearer KEY`.")
        if not (_is_own_site(request, self._settings) and is_loopback(request.url.hostname or "")):
            # Another site's page could otherwise submit jobs or, by DNS rebinding, read them.
            raise Forbidden(
                "key_required", "Set STENOPOOL_API_KEY to be called by another name or from a page."
            )
        return Caller()

    def _is_first_key(self, request: Request, key: str) -> bool:
        """A person chose this key, so it could be guessed. An address that has been guessing is not told."""
        first_key, address = self._settings.api_key, address_of(request)
        if not (
            first_key and secrets.compare_digest(key.encode(), first_key.get_secret_value().strip().encode())
        ):
            return False
        if not self._refusals.is_spent(address, self._settings.refusals_per_minute):
            self._users_of_first_key.add(address)
        return address in self._users_of_first_key

    def _person(self, request: Request, identity: Identity) -> Caller:
        if not (tenants := self.grants.tenants(identity)):
            raise Forbidden("no_access", f"{identity.actor} belongs to no team here. Ask the operator.")
        wanted = (
            request.headers.get("stenopool-tenant") or self._owner(request, tenants) or next(iter(tenants))
        )
        if wanted not in tenants:
            raise Forbidden("no_access", f"{identity.actor} does not belong to that team.")
        limits = self._ledger.tenants.limits_of(wanted)
        return Caller(wanted, limits, None, tenants[wanted], identity.actor, tuple(tenants))

    def _owner(self, request: Request, tenants: dict[str, bool]) -> str | None:
        """Return the tenant of the job that is asked for, since a player cannot name one in a header."""
        job_id = request.path_params.get("job_id", "") if len(tenants) > 1 else ""
        owner = self._ledger.job_queries.owner(job_id) if job_id.isprintable() and job_id else None
        return owner if owner in tenants else None


async def identify(request: Request, bearer: _Bearer) -> Caller:
    """Return the caller. A read-only key is refused every method but GET and HEAD, which change nothing."""
    caller = await authenticator_of(request).admit(
        request, bearer.credentials if bearer else _password(request)
    )
    if caller.read_only and request.method not in _READS:
        raise Forbidden("read_only_key", "This key or role may read and listen, but not change anything.")
    return caller


async def identify_for_playback(request: Request, bearer: _Bearer) -> Caller:
    """Also accept the key from a cookie. Only playback does, so a forged request can do nothing else."""
    key = bearer.credentials if bearer else unquote(request.cookies.get("stenopool_key", ""))
    return await authenticator_of(request).admit(request, key, is_player=not bearer)


CallerDep = Annotated[Caller, Depends(identify)]
PlaybackCallerDep = Annotated[Caller, Depends(identify_for_playback)]


async def require_admin(caller: CallerDep) -> None:
    if caller.scope:
        raise Forbidden("admin_only", "This needs an admin key.")


def authenticator_of(request: Request) -> Authenticator:
    authenticator: Authenticator = request.app.state.authenticator
    return authenticator


def address_of(request: Request) -> str:
    return request.client.host[:64] if request.client else ""


def check_own_site(request: Request, settings: Settings) -> None:
    if not _is_own_site(request, settings):
        raise Forbidden("cross_site", "A login serves only the dashboard's own pages.")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _is_own_site(request: Request, settings: Settings) -> bool:
    own = f"//{request.url.netloc}"
    origin = request.headers.get("origin", own)
    is_own_origin = origin.endswith(own) or f"{settings.public_url}/".startswith(f"{origin}/")
    return is_own_origin and request.headers.get("sec-fetch-site") not in ("cross-site", "same-site")


def _password(request: Request) -> str:
    """Return the password of an address such as http://bazarr:KEY@host, for clients that send no key.

    A browser would resend it by itself from any site, so it serves only outside `/v1`, and only programs.
    """
    scheme, _, encoded = request.headers.get("authorization", "").partition(" ")
    is_for_asr = request.url.path in ("/asr", "/detect-language") and "origin" not in request.headers
    with suppress(ValueError):
        if is_for_asr and scheme.lower() == "basic":
            return base64.b64decode(encoded).decode().partition(":")[2]
    return ""


def _provider(settings: Settings) -> "Provider | None":
    if not settings.oidc_issuer:
        return None
    from stenopool_api.auth.provider import Provider

    return Provider(settings)
