"""This module runs npm's oidc-provider on loopback, under another site's name than the server's."""

import json
import time
from pathlib import Path

import httpx
from joserfc import jwt
from joserfc.jwk import RSAKey

from rig.servers import TOOLS, MissingProgram, Server, program

_MODULES = TOOLS.parent / "oidc/node_modules"


class IdentityProvider(Server):
    def __init__(self, callback="http://127.0.0.1/auth/callback"):
        if not _MODULES.is_dir():
            raise MissingProgram("oidc-provider is not installed")
        self.callback, self.key = callback, RSAKey.generate_key(auto_kid=True)

    def start(self):
        self.url = f"http://localhost:{self.port}"
        given = {"modules": str(_MODULES), "port": self.port, "callback": self.callback}
        command = [
            program("node"),
            Path(__file__).with_suffix(".mjs"),
            json.dumps(given | {"keys": [self.key.as_dict(True)]}),
        ]
        self.spawn(command, lambda: httpx.get(f"{self.url}/jwks").is_success, httpx.HTTPError)

    def rotate_key(self):
        self.stop()
        self.key = RSAKey.generate_key(auto_kid=True)
        self.start()

    @property
    def settings(self):
        client = {"oidc_issuer": self.url, "oidc_client_id": "stenopool", "oidc_client_secret": "secret"}
        return client | {"oidc_grants": "sales=sales:member,legal=legal:member,audit=sales:reader,it=admin"}

    def service_token(self):
        form = {"grant_type": "client_credentials", "resource": "urn:stenopool"}
        return httpx.post(f"{self.url}/token", data=form, auth=("crm", "secret")).json()["access_token"]

    def claims(self, **changes):
        usual = {"iss": self.url, "aud": "stenopool", "sub": "ada", "exp": int(time.time()) + 600}
        return usual | {"groups": ["sales"]} | changes

    def signed(self, **changes):
        return jwt.encode({"alg": "RS256", "kid": self.key.kid}, self.claims(**changes), self.key)
