"""This module maps the values of a person's claims to tenants and roles."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from stenopool.errors import StenopoolError, printable
from stenopool.settings import Settings
from stenopool.tenant import ADMIN, TENANT_PATTERN, Identity

_GRANT = re.compile(rf"(.+?)\s*=\s*({TENANT_PATTERN.strip('^$')})(?::(member|reader))?")
_LONGEST_ACTOR = 200


class Grants:
    def __init__(self, settings: Settings) -> None:
        self._claims, self._grants = settings.oidc_claims, []
        for text in settings.oidc_grants:
            grant = _GRANT.fullmatch(text)
            if not grant or grant[3] == ("member" if grant[2] == ADMIN else None):
                forms = "VALUE=TENANT:member, VALUE=TENANT:reader or VALUE=admin"
                raise StenopoolError("invalid_setting", f"STENOPOOL_OIDC_GRANTS: {text} is not {forms}.")
            self._grants.append((grant[1], grant[2], grant[3] == "reader"))

    def identity(self, claims: Mapping[str, Any]) -> Identity:
        """Return the holder of these claims, with only the values that a grant names."""
        values = {value for name in self._claims for value in _values(claims, name)}
        email = claims.get("email") if claims.get("email_verified") is not False else None
        actor = printable(str(email or claims["sub"]))[:_LONGEST_ACTOR]
        return Identity(actor, sorted(values & {value for value, _, _ in self._grants}))

    def tenants(self, identity: Identity) -> dict[str, bool]:
        """Return the person's tenants in the order of the grants, each with whether they may only read."""
        found: dict[str, bool] = {}
        for value, tenant, read_only in self._grants:
            if value in identity.claim_values:
                found[tenant] = found.get(tenant, True) and read_only
        return found


def _values(claims: Mapping[str, Any], name: str) -> Iterator[str]:
    value: Any = claims
    for key in [name] if name in claims else name.split("."):
        value = value.get(key) if isinstance(value, Mapping) else None
    if name == "email" and claims.get("email_verified") is not True:  # Anyone can type an address.
        return
    listed = value.split() if name in ("scope", "scp") and isinstance(value, str) else value
    yield from (one for one in (listed if isinstance(listed, list) else [listed]) if isinstance(one, str))
