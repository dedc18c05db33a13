"""This module has the routes by which a browser signs in at the identity provider, and out again."""

import json
import re
import secrets
from base64 import urlsafe_b64decode, urlsafe_b64encode
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from anyio import to_thread
from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from stenopool.errors import NotFound, StenopoolError, Unauthorized
from stenopool.ledger.audit import Act
from stenopool.tenant import Identity
from stenopool_api.auth.identity import LOGIN_COOKIE, address_of, authenticator_of, check_own_site
from stenopool_api.backend import Backend, BackendDep

if TYPE_CHECKING:
    from stenopool_api.auth.provider import Provider

router = APIRouter(prefix="/auth", include_in_schema=False)

_ATTEMPT_COOKIE, _ATTEMPT_SECONDS = "stenopool_attempt", 600
_OWN_PAGE = re.compile(r"#/[\w/?&=%.+~*-]{0,1000}", re.ASCII)


@router.get("/login")
async def log_in(backend: BackendDep, request: Request, next: str = "#/") -> Response:
    """Send the browser to the provider. The only return address is a page of the dashboard."""
    if not _OWN_PAGE.fullmatch(next):
        raise StenopoolError(
            "invalid_parameter", "next: it must be a page of the dashboard, as in #/jobs.", "next"
        )
    attempt, home = (
        [secrets.token_urlsafe(48) for _ in ("state", "nonce", "verifier")],
        _home(backend, request),
    )
    threads = authenticator_of(request).provider_threads
    url = await to_thread.run_sync(
        partial(_provider(request).login_url, f"{home}auth/callback", *attempt), limiter=threads
    )
    response, value = RedirectResponse(url, 303), urlsafe_b64encode(json.dumps([*attempt, next]).encode())
    # The provider's site sends the browser back, and it would leave a strict cookie out.
    response.set_cookie(
        _ATTEMPT_COOKIE, value.decode().rstrip("="), _ATTEMPT_SECONDS, samesite="lax", **_private(home)
    )
    return response


@router.get("/callback")
async def finish_login(backend: BackendDep, request: Request, code: str = "", state: str = "") -> Response:
    authenticator, home = authenticator_of(request), _home(backend, request)
    try:
        nonce, verifier, page = _attempt(request, state)
    except Unauthorized:
        authenticator.count_refusal(request)
        raise
    if not code:
        return RedirectResponse(f"{home}#/?login=refused", 303)
    redeem, threads = _provider(request).redeem, authenticator.provider_threads
    claims = await to_thread.run_sync(redeem, f"{home}auth/callback", code, nonce, verifier, limiter=threads)
    if not authenticator.grants.tenants(identity := authenticator.grants.identity(claims)):
        return RedirectResponse(f"{home}#/?login=no_access", 303)
    await to_thread.run_sync(_record, backend, request, identity, "login.begin")
    length = timedelta(hours=backend.settings.login_hours)
    secret = await to_thread.run_sync(backend.ledger.logins.begin, identity, length)
    response = RedirectResponse(home + page, 303)
    response.set_cookie(
        LOGIN_COOKIE, secret, int(length.total_seconds()), samesite="strict", **_private(home)
    )
    response.delete_cookie(_ATTEMPT_COOKIE, **_private(home))
    return response


@router.post("/logout", status_code=204)
def log_out(backend: BackendDep, request: Request, response: Response) -> None:
    check_own_site(request, backend.settings)
    if identity := backend.ledger.logins.identity(secret := request.cookies.get(LOGIN_COOKIE, "")):
        backend.ledger.logins.end(secret)
        _record(backend, request, identity, "login.end")
    response.delete_cookie(LOGIN_COOKIE, **_private(_home(backend, request)))


def _attempt(request: Request, state: str) -> tuple[str, str, str]:
    """Return the nonce, the verifier and the page of the sign-in that this very browser began."""
    try:
        own, nonce, verifier, page = map(
            str, json.loads(urlsafe_b64decode(request.cookies[_ATTEMPT_COOKIE] + "=="))
        )
        if secrets.compare_digest(own, state) and _OWN_PAGE.fullmatch(page):
            return nonce, verifier, page
    except (KeyError, ValueError, TypeError):
        pass
    raise Unauthorized("login_failed", "This browser did not begin that sign-in, or began it too long ago.")


def _record(backend: Backend, request: Request, identity: Identity, action: str) -> None:
    for tenant in authenticator_of(request).grants.tenants(identity):
        backend.ledger.audit.record(Act(identity.actor, tenant, action, address=address_of(request)))


def _provider(request: Request) -> "Provider":
    if not (provider := authenticator_of(request).provider):
        raise NotFound("not_found", "This server has no single sign-on.")
    return provider


def _home(backend: Backend, request: Request) -> str:
    return (backend.settings.public_url or str(request.base_url)).rstrip("/") + "/"


def _private(home: str) -> dict[str, Any]:
    return {"httponly": True, "secure": home.startswith("https:"), "path": urlsplit(home).path}
