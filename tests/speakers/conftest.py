import pytest
from fastapi.testclient import TestClient

from rig.panel import readers
from stenopool.storage import open_storage
from stenopool_api.app import create_app


@pytest.fixture
def client(settings, ledger):
    return TestClient(create_app(settings, ledger, open_storage(settings)), "http://127.0.0.1")


@pytest.fixture(scope="session")
def voices(speaker_models):
    """Return the utterances of four real readers, without their titles and the shortest."""
    utterances = ([u for u in own[1:] if u.seconds > 5] for own in readers().values())
    return dict(zip(["Ada", "Bea", "Cal", "Dan"], utterances, strict=True))
