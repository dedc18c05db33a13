"""This package serves the dashboard: static files that use the public API, under a strict content policy."""

from os import PathLike
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Response
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

from stenopool.errors import Unavailable
from stenopool_api.backend import Backend, BackendDep

_STATIC = Path(__file__).with_name("static")
# Python would ask the system, and Windows' registry may call scripts plain text, which browsers do not run.
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_OWN = ("script-src", "style-src", "img-src", "media-src", "connect-src")
_NONE = ("default-src", "base-uri", "form-action", "frame-ancestors", "trusted-types")
_POLICY = [*(f"{name} 'self'" for name in _OWN), *(f"{name} 'none'" for name in _NONE)]
_HEADERS = {
    "Content-Security-Policy": "; ".join([*_POLICY, "require-trusted-types-for 'script'"]),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


class _Files(StaticFiles):
    def file_response(self, full_path: PathLike[str] | str, *arguments: Any, **named: Any) -> Response:
        response = super().file_response(full_path, *arguments, **named)
        response.headers.update(_HEADERS)
        if media_type := _MEDIA_TYPES.get(Path(full_path).suffix):
            response.headers["Content-Type"] = f"{media_type}; charset=utf-8"
        return response


def install(app: FastAPI) -> None:
    page = (_STATIC / "index.html").read_text("utf-8")

    @app.get("/", include_in_schema=False)
    def index(backend: BackendDep) -> HTMLResponse:
        access = "sso" if backend.settings.oidc_issuer else "key" if _needs_key(backend) else "open"
        return HTMLResponse(page.replace('data-access=""', f'data-access="{access}"'), headers=_HEADERS)

    app.mount("/static", _Files(directory=_STATIC))


def _needs_key(backend: Backend) -> bool:
    try:
        return backend.settings.api_key is not None or backend.ledger.tenants.any_key()
    except Unavailable:
        return False  # The page still loads, shows the outage, and asks for a key when it is refused.
