"""Who may call: the holder of the key or, with no key set, this machine."""

import ipaddress
import secrets
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from stenopool.errors import Forbidden, Unauthorized
from stenopool_api.backend import TheBackend

_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


async def require_key(backend: TheBackend, request: Request, bearer: _Bearer) -> None:
    key = backend.settings.api_key
    shown = bearer.credentials if bearer else ""
    if key and not secrets.compare_digest(shown.encode(), key.get_secret_value().strip().encode()):
        raise Unauthorized("invalid_api_key", "Send the server's key as `Authorization: Bearer KEY`.")
    # Any web page in this machine's browser could otherwise submit jobs or, by DNS rebinding, read them.
    origin = request.headers.get("origin", f"//{request.url.netloc}")
    if not key and not (
        is_loopback(request.url.hostname or "") and origin.endswith(f"//{request.url.netloc}")
    ):
        raise Forbidden("key_required", "Set STENOPOOL_API_KEY to be called by another name or from a page.")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
