from contextlib import closing

import pytest

from rig import media
from rig.browser import chromium, unexpected_errors, watched_page
from rig.processes import Fleet
from rig.servers import SeaweedFS, skip_if_missing
from stenopool.ledger import Ledger
from stenopool.settings import Settings
from stenopool.storage.sources import Source, pin_version


@pytest.fixture(scope="module")
def browser():
    with skip_if_missing(), chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with watched_page(browser) as page:
        yield page
        assert unexpected_errors(page) == []
        assert len({address.split("/")[2] for address in page.addresses}) == 1
        assert not [address for address in page.addresses if "sesame" in address]


@pytest.fixture
def source(idle_fleet):
    return pin_version(Source(idle_fleet.put(media.SAMPLE)))


@pytest.fixture(scope="module")
def fleet(postgres, redis, base, tmp_path_factory):
    """Run a fleet on Postgres and SeaweedFS, with a key and a worker that has real Whisper."""
    settings = {"models": "base,tiny", "api_key": "sesame", "embedding_model": media.EMBEDDING_MODEL}
    with skip_if_missing(), SeaweedFS() as s3, pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", s3.url)
        with (
            Fleet(postgres, redis, s3, tmp_path_factory.mktemp("fleet"), **settings) as fleet,
            closing(Ledger(Settings(database_url=fleet.settings["database_url"]))) as fleet.ledger,
        ):
            fleet.add_workers(1)
            yield fleet
