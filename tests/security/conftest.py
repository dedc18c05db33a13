import pytest

from tests.api.conftest import client, new_client  # noqa: F401


@pytest.fixture
def client_of(new_client, ledger, monkeypatch):  # noqa: F811
    monkeypatch.setattr("stenopool_api.auth.key_cache._FRESH_SECONDS", 0)

    def with_key(tenant, settings=None, **how):
        made = new_client(**settings or {})
        made.key_id, secret = ledger.tenants.create_key(tenant, **how)
        made.headers["Authorization"] = f"Bearer {secret}"
        return made

    return with_key
