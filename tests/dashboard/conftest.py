import pytest

from tests.rig.browser import chromium, watched_page
from tests.rig.servers import skip_if_missing


@pytest.fixture(scope="module")
def browser():
    with skip_if_missing(), chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A test that expects an error takes it off the list."""
    with watched_page(browser) as page:
        yield page
        assert page.errors == []
        assert len({address.split("/")[2] for address in page.addresses}) == 1
        assert not [address for address in page.addresses if "sesame" in address]
