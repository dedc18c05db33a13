"""This module talks to the OpenID Connect provider, and checks the tokens that it has signed."""

import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from math import inf
from typing import Any

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.httpx_client import OAuth2Client
from joserfc import jwt
from joserfc.errors import JoseError
from joserfc.jwk import KeySet
from joserfc.jws import JWSRegistry

from stenopool.errors import Outage, StenopoolError, Unauthorized
from stenopool.settings import Settings

# None of these uses a shared secret, so the provider's public key can never serve as one.
_ALGORITHMS = [
    "RS256",
    "RS384",
    "RS512",
    "PS256",
    "PS384",
    "PS512",
    "ES256",
    "ES384",
    "ES512",
    "Ed25519",
    "EdDSA",
]
_REGISTRY = JWSRegistry(algorithms=_ALGORITHMS, strict_check_header=False)
_TIMEOUT_SECONDS, _LEEWAY_SECONDS = 5, 10
# The keys are read again when they are this old, or when a token fits none, but never more often than that.
_KEYS_FRESH_SECONDS, _SHORTEST_REREAD_SECONDS = 300, 1
_DOWN = "The identity provider does not answer."


class Provider:
    def __init__(self, settings: Settings) -> None:
        if not (settings.oidc_issuer and settings.oidc_client_id):
            raise StenopoolError("invalid_setting", "STENOPOOL_OIDC_ISSUER needs STENOPOOL_OIDC_CLIENT_ID.")
        self._settings, self._issuer, self._client_id = (
            settings,
            settings.oidc_issuer.rstrip("/"),
            settings.oidc_client_id,
        )
        self._known: tuple[dict[str, Any], KeySet] | None = None
        self._tried_at, self._reading = -inf, threading.Lock()

    def login_url(self, callback: str, state: str, nonce: str, verifier: str) -> str:
        with self._client(callback) as client:
            endpoint = self._published()[0]["authorization_endpoint"]
            return str(client.create_authorization_url(endpoint, state, verifier, nonce=nonce)[0])

    def redeem(self, callback: str, code: str, nonce: str, verifier: str) -> dict[str, Any]:
        """Return the claims of whoever has signed in. Some providers give groups only as user information."""
        metadata = self._published()[0]
        with self._client(callback) as client:
            tokens = client.fetch_token(metadata["token_endpoint"], code=code, code_verifier=verifier)
            claims = self._claims(tokens.get("id_token", ""), self._client_id)
            if claims.get("nonce") != nonce:
                raise _refused("it belongs to another sign-in")
            reply = client.get(url) if (url := metadata.get("userinfo_endpoint")) else None
            more = (
                reply.json()
                if reply and reply.is_success and "json" in reply.headers.get("content-type", "")
                else {}
            )
        return (more if more.get("sub") == claims["sub"] else {}) | claims

    def access_claims(self, token: str) -> dict[str, Any]:
        claims = self._claims(token, self._settings.oidc_audience or self._client_id)
        if "nonce" in claims and "scope" not in claims:
            raise _refused("it is an ID token, and no access token")
        return claims

    def _claims(self, token: str, audience: str) -> dict[str, Any]:
        for longest_age in (_KEYS_FRESH_SECONDS, _SHORTEST_REREAD_SECONDS):
            metadata, keys = self._published(longest_age)
            with suppress(JoseError, ValueError, TypeError):
                claims = jwt.decode(token, keys, registry=_REGISTRY).claims
                break
        else:
            raise _refused("the provider has not signed it")
        needed: dict[str, Any] = {name: {"essential": True} for name in ("iss", "aud", "sub", "exp")}
        needed["iss"]["value"], needed["aud"]["value"] = metadata["issuer"], audience
        try:
            jwt.JWTClaimsRegistry(leeway=_LEEWAY_SECONDS, **needed).validate(claims)
        except JoseError:
            raise _refused("it has expired, or is of another issuer or for another audience") from None
        return claims

    def _published(self, longest_age: float = _KEYS_FRESH_SECONDS) -> tuple[Mapping[str, Any], KeySet]:
        """Return the provider's metadata and keys. While it is down, or being asked, the last ones serve."""
        is_due = time.monotonic() - self._tried_at > (
            longest_age if self._known else _SHORTEST_REREAD_SECONDS
        )
        if is_due and self._reading.acquire(timeout=-1 if self._tried_at == -inf else 0.5):
            try:
                with suppress(httpx2.HTTPError, JoseError, ValueError, LookupError):
                    self._known = self._read()
            finally:
                self._tried_at = time.monotonic()
                self._reading.release()
        if not self._known:
            raise Outage(
                "provider_unavailable", f"{self._issuer} gives no OpenID metadata of its own.", _DOWN
            )
        return self._known

    def _read(self) -> tuple[dict[str, Any], KeySet]:
        with httpx2.Client(timeout=_TIMEOUT_SECONDS) as client:
            metadata = (
                client.get(f"{self._issuer}/.well-known/openid-configuration").raise_for_status().json()
            )
            if metadata["issuer"].rstrip("/") != self._issuer:
                raise ValueError("The metadata is another issuer's.")
            return metadata, KeySet.import_key_set(client.get(metadata["jwks_uri"]).raise_for_status().json())

    @contextmanager
    def _client(self, callback: str) -> Iterator[OAuth2Client]:
        secret, scope = self._settings.oidc_client_secret, self._settings.oidc_scopes
        how: dict[str, Any] = {
            "redirect_uri": callback,
            "code_challenge_method": "S256",
            "timeout": _TIMEOUT_SECONDS,
        }
        try:
            with OAuth2Client(
                self._client_id, secret and secret.get_secret_value(), scope=scope, **how
            ) as client:
                yield client
        except AuthlibBaseError:
            raise Unauthorized("login_failed", "The identity provider has refused the sign-in.") from None
        except (httpx2.HTTPError, ValueError) as error:
            raise Outage("provider_unavailable", f"{self._issuer} failed: {error}", _DOWN) from None


def _refused(cause: str) -> Unauthorized:
    return Unauthorized("invalid_token", f"The token is refused, because {cause}.")
