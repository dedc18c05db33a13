import re

import pytest

from stenopool.formats import Style
from stenopool.options import Decoding, JobOptions
from stenopool.settings import Settings
from tests.rig.servers import REPOSITORY

DOCS = REPOSITORY / "docs"


def test_every_option_and_setting_has_its_row():
    usage, settings = ((DOCS / name).read_text("utf-8") for name in ("usage.md", "settings.md"))
    options = [name for model in (JobOptions, Decoding, Style) for name in model.model_fields]
    assert [name for name in options if f"| `{name}` |" not in usage] == []
    rows = re.findall(r"^\| `STENOPOOL_(\w+)` \|.*\| (.*) \|$", settings, re.MULTILINE)
    assert rows == [(name.upper(), field.description) for name, field in Settings.model_fields.items()]


@pytest.mark.parametrize("page", [REPOSITORY / "README.md", *sorted(DOCS.glob("*.md"))], ids=lambda p: p.name)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        headings = re.findall(
            "^#+ (.*)", (page.parent / (file or page.name)).read_text("utf-8"), re.MULTILINE
        )
        assert not anchor or anchor in [heading.lower().replace(" ", "-") for heading in headings]
