import pytest
from fastapi.testclient import TestClient

from stenopool.storage import open_storage
from stenopool_api.app import create_app


@pytest.fixture
def new_client(settings, ledger):
    """The API alone, so jobs stay queued."""

    def client(**changes):
        changed = type(settings)(**settings.model_dump() | changes)
        app = create_app(changed, ledger, open_storage(changed))
        return TestClient(app, "http://127.0.0.1")

    return client


@pytest.fixture
def client(new_client):
    return new_client()


@pytest.fixture
def stored(settings):
    return lambda: [file for file in (settings.home / "storage").rglob("*") if file.is_file()]
