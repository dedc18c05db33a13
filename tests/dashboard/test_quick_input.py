"""The page is ready for the next key as soon as it has handled the last one.

A busy browser hands over waiting keys before its own queued events and timers. Each test therefore acts and
looks within one script, which leaves no room for those either.
"""

import pytest
from playwright.sync_api import expect

from rig.browser import press, word, written_job


@pytest.fixture
def job(page, idle_fleet, source):
    job = written_job(idle_fleet.manual_worker, source, ["The old bridge will be closed."])
    page.goto(f"{idle_fleet.api.url}/#/jobs/{job}")
    expect(page.locator(".saving")).to_contain_text("Double-click")
    return job


def name_in_focus_after_click(link):
    return link.evaluate("link => (link.click(), document.activeElement.name)")


def test_a_link_opens_its_page_before_the_next_key(page, job):
    assert name_in_focus_after_click(page.get_by_role("link", name="Search")) == "q"
    page.go_back()
    expect(word(page, "bridge")).to_be_visible()


def test_a_link_to_the_open_page_keeps_what_is_typed(page, job):
    page.get_by_role("link", name="Search").click()
    page.keyboard.type("bridge")
    page.get_by_role("link", name="Search").click()
    expect(page.get_by_label("Words")).to_have_value("bridge")


def test_the_link_to_all_jobs_ends_a_filter(page, job):
    page.get_by_role("link", name="Jobs", exact=True).click()
    page.get_by_label("Filter by name").fill("nothing")
    expect(page.get_by_text("No job fits")).to_be_visible()
    page.get_by_role("link", name="Jobs", exact=True).click()
    expect(page.locator("td.name")).to_have_text("talk.mp3")


@pytest.mark.parametrize(
    "closing", ["querySelector('.primary').click()", "querySelector('button').click()", "requestClose()"]
)
def test_shortcuts_work_as_soon_as_a_dialog_is_closed(page, job, closing):
    press(page, "Replace…")
    page.keyboard.type("old")
    script = f"""dialog => {{
        dialog.{closing};
        dispatchEvent(new KeyboardEvent("keydown", {{ key: "f", ctrlKey: true }}));
        return document.activeElement.ariaLabel;
    }}"""
    assert page.get_by_role("dialog").evaluate(script) == "Find in the transcript"


def test_the_page_never_says_saved_while_an_edit_waits(page, job):
    word(page, "old").dblclick()
    page.keyboard.type("new")
    expect(page.locator(".saving")).to_have_text("Saved")
    script = """status => (document.execCommand("insertText", false, "er"), status.textContent)"""
    assert page.locator(".saving").evaluate(script) == "Saving…"
