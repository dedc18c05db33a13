from contextlib import closing

import pytest
from playwright.sync_api import expect

from rig import media
from rig.browser import chromium, sign_in, unexpected_errors, watched_page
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


@pytest.fixture(scope="session")
def shared_seaweedfs():
    with skip_if_missing(), SeaweedFS() as server:
        yield server


@pytest.fixture(scope="module")
def fleet(postgres, redis, shared_seaweedfs, base, tmp_path_factory):
    """Run a fleet on Postgres and SeaweedFS, with a key and a worker that has real Whisper."""
    settings = {"models": "base,tiny", "api_key": "sesame", "embedding_model": media.EMBEDDING_MODEL}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", shared_seaweedfs.url)
        with (
            Fleet(postgres, redis, shared_seaweedfs, tmp_path_factory.mktemp("fleet"), **settings) as fleet,
            closing(Ledger(Settings(database_url=fleet.settings["database_url"]))) as fleet.ledger,
        ):
            fleet.add_workers(1)
            yield fleet


@pytest.fixture
def job(page, fleet, tmp_path):
    """Open a job that says "The old bridge will be closed on Monday", ready to be corrected."""
    job = fleet.api.submit(media.write(tmp_path / "Интервью 12.03.wav", media.lines(1, 3)), language="en")
    sign_in(page, fleet.api, f"jobs/{job}")
    expect(page.locator(".saving")).to_contain_text("Double-click")
    return job
