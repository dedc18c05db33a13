import os
import shutil
from contextlib import ExitStack, closing, contextmanager

import pytest
import structlog
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from rig import media, servers, simulated_card
from rig.local_server import LocalServer
from rig.manual_worker import ManualWorker
from rig.processes import Api, Fleet, environment
from rig.web_server import WebServer
from stenopool.errors import StenopoolError
from stenopool.ledger import Ledger
from stenopool.settings import Settings
from stenopool_migrations import migrate
from stenopool_worker.engines.registry import fetch_model, load_engine
from stenopool_worker.redaction.entity_model import load_entity_tagger
from stenopool_worker.speakers.models import fetch_speaker_models

# To pytest's own capture, since workers' threads would print between the tests.
structlog.configure(logger_factory=structlog.stdlib.LoggerFactory())
hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
hypothesis_settings.load_profile("seeded")

_SLOW_FIXTURES = {
    "postgres",
    "redis",
    "s3",
    "seaweedfs",
    "base",
    "tiny",
    "tiny_en",
    "parakeet",
    "granite",
    "local_server",
    "parakeet_server",
    "speaker_models",
    "entity_tagger",
    "checkpoint",
    "release",
    "cuda_folder",
    "llama",
    "provider",
}
_SLOW_FOLDERS = {"cli", "dashboard", "deploy", "fleet", "watches"}
# These start other processes, or try many cases.
_SLOW_FILES = {
    "api/test_tenants.py",
    "audio/test_containers.py",
    "delivery/test_isolation.py",
    "edits/test_log.py",
    "edits/test_timeline.py",
    "engine/test_cache.py",
    "redaction/test_sequences.py",
    "search/test_search.py",
    "speakers/test_clustering.py",
}
# These have the files that take longest, which must not come last and leave a core idle.
_FIRST_FOLDERS = {"compatibility", "fleet"}


def pytest_collection_modifyitems(items):
    """Mark the tests that need a server, a model or much time, for `make test-quick` to leave out."""
    items.sort(key=lambda item: item.path.parent.name not in _FIRST_FOLDERS)
    for item in items:
        parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
        needs = {*item.fixturenames, *(value for value in parameters if isinstance(value, str))}
        folder = item.path.parent.name
        if needs & _SLOW_FIXTURES or folder in _SLOW_FOLDERS or f"{folder}/{item.path.name}" in _SLOW_FILES:
            item.add_marker("slow")


@pytest.fixture(scope="session", autouse=True)
def _own_environment(tmp_path_factory):
    """The developer's settings and credentials reach no test. Only the model cache is shared."""
    for name in list(os.environ):
        if name.startswith(("STENOPOOL_", "AWS_")) and name != "STENOPOOL_MODEL_CACHE":
            del os.environ[name]
    os.environ.update(servers.DUMMY_CREDENTIALS, STENOPOOL_HOME=str(tmp_path_factory.mktemp("home")))


def _running(kind):
    with servers.skip_if_missing(), kind() as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    yield from _running(servers.Postgres)


@pytest.fixture(scope="session")
def redis():
    yield from _running(servers.Redis)


@pytest.fixture(scope="session")
def s3():
    yield from _running(servers.S3)


@pytest.fixture
def seaweedfs():
    yield from _running(servers.SeaweedFS)


@pytest.fixture
def web_server():
    with WebServer() as web_server:
        yield web_server


@pytest.fixture(scope="session")
def shared():
    if not (media.SHARED / "audio").is_dir():
        pytest.skip("../shared, with the real recordings, is absent")
    return media.SHARED


@pytest.fixture(scope="session")
def base():
    """Return the folder of whisper-base, which is pulled once so that no test races to pull it."""
    return fetch_model(Settings(), "base")


@pytest.fixture(scope="session")
def tiny():
    """Return the folder of the quickest real model, for tests of processes."""
    return fetch_model(Settings(), "tiny")


@contextmanager
def _skip_if_not_on_hub():
    """Skip a test whose model cannot be downloaded, as for a missing server, unless services are required."""
    try:
        yield
    except StenopoolError as error:
        if error.code != "model_unavailable":
            raise
        servers.skip_or_fail(error.message)


@pytest.fixture(scope="session")
def tiny_en():
    with _skip_if_not_on_hub():
        return fetch_model(Settings(), "tiny.en")


@pytest.fixture(scope="session")
def parakeet(base):
    with _skip_if_not_on_hub():
        return fetch_model(Settings(), "parakeet")


@pytest.fixture(scope="session")
def granite(base):
    with _skip_if_not_on_hub():
        return fetch_model(Settings(), "granite")


@pytest.fixture(scope="session")
def speaker_models(shared):
    """Pull the segmentation model. The tests' servers are given the embedding model as a file."""
    if not media.EMBEDDING_MODEL.exists():
        pytest.skip("../shared/models, with the embedding model, is absent")
    with _skip_if_not_on_hub():
        return fetch_speaker_models(Settings(embedding_model=str(media.EMBEDDING_MODEL)))


@pytest.fixture(scope="session")
def entity_tagger():
    with _skip_if_not_on_hub():
        return load_entity_tagger(Settings())


@pytest.fixture(scope="module")
def parakeet_server(parakeet, tmp_path_factory):
    engine = load_engine(Settings(), "parakeet")
    with LocalServer(tmp_path_factory.mktemp("machine"), engine, model="parakeet") as server:
        yield server


@pytest.fixture(scope="module")
def granite_server(granite, tmp_path_factory):
    engine = load_engine(Settings(), "granite")
    with LocalServer(tmp_path_factory.mktemp("machine"), engine, model="granite") as server:
        yield server


@pytest.fixture(scope="session")
def cuda_folder(tmp_path_factory):
    return simulated_card.build(tmp_path_factory.mktemp("cuda"))


@pytest.fixture
def card(cuda_folder, monkeypatch):
    """Give this process a simulated card."""
    simulated_card.simulate_here(cuda_folder, monkeypatch)


@pytest.fixture(scope="session")
def engine(base):
    return load_engine(Settings(), "base")


@pytest.fixture(scope="session")
def local_server(engine, tmp_path_factory):
    with LocalServer(tmp_path_factory.mktemp("machine"), engine) as local_server:
        yield local_server


@pytest.fixture(scope="session")
def live_api(base, tmp_path_factory):
    """Run `stenopool serve` on one machine, with real Whisper and a key."""
    folder = tmp_path_factory.mktemp("served")
    env = environment(
        home=folder / "home", models="base", api_key="sesame", embedding_model=media.EMBEDDING_MODEL
    )
    with Api(env, folder) as api:
        yield api


def _migrated(settings):
    with closing(Ledger(settings)) as ledger:
        migrate(ledger.database)
    return settings


@pytest.fixture(scope="session")
def migrated_sqlite(tmp_path_factory):
    return _migrated(Settings(home=tmp_path_factory.mktemp("migrated"))).home


@pytest.fixture(scope="session")
def migrated_postgres(postgres):
    return _migrated(Settings(database_url=postgres.new_database())).database_url


@pytest.fixture(params=["sqlite", "postgres"])
def settings(request, tmp_path):
    """The database is empty, or with `ledger` a copy of a migrated one, which is quicker than migrating."""
    url, is_migrated = None, "ledger" in request.fixturenames
    if request.param == "postgres":
        template = request.getfixturevalue("migrated_postgres") if is_migrated else "template1"
        url = request.getfixturevalue("postgres").new_database(template)
    elif is_migrated:
        shutil.copytree(request.getfixturevalue("migrated_sqlite"), tmp_path / "home")
    return Settings(home=tmp_path / "home", database_url=url, models=["base", "large-v3-turbo", "tiny.en"])


@pytest.fixture
def ledger(settings):
    with closing(Ledger(settings)) as ledger:
        yield ledger


@pytest.fixture
def manual_worker(ledger):
    return ManualWorker(ledger)


@pytest.fixture
def new_fleet(postgres, redis, s3, tmp_path):
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(Fleet(postgres, redis, s3, tmp_path, **settings))
    s3.behave()


@pytest.fixture
def idle_fleet(new_fleet):
    """Run a live API with no workers. Its `manual_worker` lets a test play their part."""
    fleet = new_fleet(models="base", lease_seconds=1)
    ledger = Ledger(Settings(database_url=fleet.settings["database_url"]))
    fleet.manual_worker = ManualWorker(ledger)
    yield fleet
    ledger.close()
