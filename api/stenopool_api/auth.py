"""Who may call: the holder of the key or, with no key set, this machine."""

import ipaddress
import secrets
from typing import Annotated

from fastapi import Depends
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from stenopool.errors import Unauthorized
from stenopool_api.backend import TheBackend

_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


async def require_key(backend: TheBackend, bearer: _Bearer) -> None:
    key = backend.settings.api_key
    shown = bearer.credentials if bearer else ""
    if key and not secrets.compare_digest(shown.encode(), key.get_secret_value().strip().encode()):
        raise Unauthorized("invalid_api_key", "Send the server's key as `Authorization: Bearer KEY`.")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
