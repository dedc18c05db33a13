import re

import pytest

from stenopool.formats import Style
from stenopool.options import Decoding, JobOptions
from stenopool_cli.reference import settings_page
from tests.rig.servers import REPOSITORY

DOCS = REPOSITORY / "docs"


def test_every_option_has_its_row():
    usage = (DOCS / "usage.md").read_text("utf-8")
    options = [name for model in (JobOptions, Decoding, Style) for name in model.model_fields]
    assert [name for name in options if f"| `{name}` |" not in usage] == []


def test_the_settings_page_is_what_make_docs_writes():
    assert (DOCS / "settings.md").read_text("utf-8") == settings_page()


@pytest.mark.parametrize("page", [REPOSITORY / "README.md", *sorted(DOCS.glob("*.md"))], ids=lambda p: p.name)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (file or page.name)
        headings = re.findall("^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if anchor else []
        assert target.is_file()
        assert not anchor or anchor in [heading.lower().replace(" ", "-") for heading in headings]
