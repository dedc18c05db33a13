import re

import pytest

from rig.servers import REPOSITORY
from stenopool.ledger.schema import metadata
from stenopool_cli.reference import pages

DOCS = REPOSITORY / "docs"


@pytest.mark.parametrize("name", ["settings.md", "options.md"])
def test_a_reference_page_is_what_make_docs_writes(name):
    assert (DOCS / "reference" / name).read_text("utf-8") == pages()[name]


def test_the_tour_visits_at_most_ten_files_and_each_has_the_functions_that_it_names():
    stops = (DOCS / "explanation/tour.md").read_text("utf-8").split("\n## ")[1:]
    assert 5 < len(stops) <= 10
    for stop in stops:
        (file,) = set(re.findall(r"\]\((\S+\.py)\)", stop))
        names, source = (
            re.findall(r"`(?:\w+\.)?(\w+)\(\)`", stop),
            (DOCS / "explanation" / file).read_text("utf-8"),
        )
        assert names and [name for name in names if f"{name}(" not in source] == []


def test_the_picture_of_the_schema_has_every_table():
    picture = (
        (DOCS / "explanation/architecture.md")
        .read_text("utf-8")
        .partition("## The schema")[2]
        .split("```")[1]
    )
    assert [table for table in metadata.tables if f" {table} " not in picture] == []


@pytest.mark.parametrize(
    "page", [*REPOSITORY.glob("*.md"), *sorted(DOCS.rglob("*.md"))], ids=lambda p: p.name
)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https://)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (file or page.name)
        headings = re.findall("^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if anchor else []
        assert target.is_file()
        assert not anchor or anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_the_manual_lists_every_page():
    listed = set(re.findall(r"\]\(([^)#]+)", (DOCS / "README.md").read_text("utf-8")))
    assert {str(page.relative_to(DOCS)) for page in DOCS.rglob("*.md")} - listed == {"README.md"}
