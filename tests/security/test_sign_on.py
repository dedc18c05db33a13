"""Tokens and sign-ins are checked against a real provider on loopback."""

import base64
import hmac
import json
from urllib.parse import parse_qs, urlsplit

import pytest

from rig import servers
from rig.identity_provider import IdentityProvider
from rig.replies import refusal
from rig.written import finished_job
from stenopool.errors import StenopoolError

pytestmark = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)


@pytest.fixture(scope="module")
def provider():
    with servers.skip_if_missing(), IdentityProvider() as server:
        yield server


@pytest.fixture
def client(new_client, provider):
    return new_client(**provider.settings)


@pytest.fixture
def ask(client):
    return lambda token, path="/v1/tenant", method="GET", **headers: client.request(
        method, path, headers={"Authorization": f"Bearer {token}", **headers}
    )


def encoded(part):
    return (
        base64.urlsafe_b64encode(part if isinstance(part, bytes) else json.dumps(part).encode())
        .decode()
        .rstrip("=")
    )


def test_a_service_acts_for_its_tenant_with_the_providers_access_token(ask, provider):
    tenant = ask(provider.service_token()).json()
    assert (tenant["name"], tenant["actor"], tenant["limits"]["source_buckets"]) == ("sales", "crm", [])


@pytest.mark.parametrize(
    "change",
    [{"exp": 1}, {"exp": None}, {"aud": "other"}, {"iss": "http://localhost:1"}, {"nonce": "of an ID token"}],
)
def test_a_signed_token_with_a_wrong_claim_is_refused(ask, provider, change):
    assert refusal(ask(provider.signed(**change)))[:2] == (401, "invalid_token")


def test_an_unsigned_token_is_refused(ask, provider):
    assert ask(f"{encoded({'alg': 'none'})}.{encoded(provider.claims())}.").status_code == 401


def test_a_token_that_is_signed_with_the_public_key_as_a_secret_is_refused(ask, provider):
    body = f"{encoded({'alg': 'HS256', 'kid': provider.key.kid})}.{encoded(provider.claims())}"
    signature = hmac.digest(provider.key.as_pem(private=False), body.encode(), "sha256")
    assert ask(f"{body}.{encoded(signature)}").status_code == 401


@pytest.mark.parametrize("groups", [[], ["marketing"], "sales legal", None])
def test_someone_who_maps_to_nothing_gets_nothing(ask, provider, groups):
    assert refusal(ask(provider.signed(groups=groups)))[:2] == (403, "no_access")


def test_a_reader_changes_nothing(ask, provider):
    assert ask(provider.signed(groups=["audit"]), "/v1/jobs", "POST").status_code == 403


def test_a_person_of_two_teams_chooses_between_those_two(ask, provider):
    token = provider.signed(groups=["sales", "legal"])
    names = [
        ask(token, **{"Stenopool-Tenant": name}).json().get("name") for name in ("sales", "legal", "admin")
    ]
    assert names == ["sales", "legal", None]


def test_only_an_admin_sees_another_teams_job(ask, provider, manual_worker):
    place = f"/v1/jobs/{finished_job(manual_worker, 'a', tenant='legal')}"
    assert [ask(provider.signed(groups=[group]), place).status_code for group in ("sales", "it")] == [
        404,
        200,
    ]


def test_with_single_sign_on_a_local_caller_needs_a_key_too(client):
    assert client.get("/v1/jobs").status_code == 401


def test_a_new_key_of_the_provider_needs_no_restart_and_ends_the_old_one(ask, provider):
    assert ask(old := provider.service_token()).is_success
    provider.rotate_key()
    servers.eventually(lambda: ask(provider.service_token()).is_success)
    assert ask(old).status_code == 401


def test_the_providers_outage_stops_no_key(ask, provider, ledger):
    token = provider.signed()
    provider.stop()
    try:
        assert [ask(shown).status_code for shown in (token, ledger.tenants.create_key("sales")[1])] == [
            503,
            200,
        ]
    finally:
        provider.start()


def test_a_sign_in_uses_pkce_and_a_cookie_that_scripts_cannot_read(client):
    reply = client.get("/auth/login", follow_redirects=False)
    assert parse_qs(urlsplit(reply.headers["location"]).query)["code_challenge_method"] == ["S256"]
    assert "HttpOnly" in reply.headers["set-cookie"]


@pytest.mark.parametrize("has_begun", [False, True])
def test_a_sign_in_with_a_forged_state_is_refused(client, has_begun):
    if has_begun:
        client.get("/auth/login", follow_redirects=False)
    assert refusal(client.get("/auth/callback?code=a&state=forged"))[:2] == (401, "login_failed")


@pytest.mark.parametrize("address", ["http://localhost:1/", "//localhost:1", "/\\localhost", "#/\n"])
def test_a_sign_in_returns_only_to_the_dashboard(client, address):
    assert client.get("/auth/login", params={"next": address}, follow_redirects=False).status_code == 400


@pytest.mark.parametrize("grant", ["sales", "sales=sales", "it=admin:member", "a=b:owner"])
def test_a_grant_that_is_unclear_stops_the_server(new_client, provider, grant):
    with pytest.raises(StenopoolError, match="OIDC_GRANTS"):
        new_client(**provider.settings | {"oidc_grants": grant})
