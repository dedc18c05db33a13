"""Every screen passes axe-core, and a transcript is corrected by keyboard alone and in either direction."""

import pytest
from playwright.sync_api import expect

from rig.browser import press, violations, word, written_job

ENGLISH = ["The old ?brij will be closed.", "Small boats should wait.", "Keep your ?dugs away."]


@pytest.mark.parametrize(("theme", "width"), [("light", 1280), ("dark", 1280), ("light", 390)])
def test_axe_finds_nothing(page, idle_fleet, source, theme, width):
    manual_worker, url = idle_fleet.manual_worker, idle_fleet.api.url
    job = written_job(manual_worker, source, ENGLISH * 2)
    names = [{"op": "set_speaker", "segment": n, "speaker": f"Person {n}"} for n in range(1, 7)]
    idle_fleet.api.post(f"/v1/jobs/{job}/edits", json={"revision": 0, "edits": names}).raise_for_status()
    batch = manual_worker.listed("abc")
    failed, _ = manual_worker.fail_next(), manual_worker.succeed_next()
    page.emulate_media(color_scheme=theme)
    page.set_viewport_size({"width": width, "height": 900})
    sights = {
        "": ".chart",
        "jobs": "td.name",
        "batches": "td.name",
        f"batches/{batch}": ".stats",
        f"jobs/{failed}": ".notice",
        "search?q=boats": ".found",
        "submit": "option[value=base]",
        "watches": ".empty",
        "voices": ".empty",
        "usage": "tbody tr",
        "audit": "tbody tr",
        f"jobs/{job}": ".editable",
    }
    for place, sight in sights.items():
        page.goto("about:blank")
        page.goto(f"{url}/#/{place}")
        expect(page.locator(sight).first).to_be_attached()
        page.evaluate("document.querySelectorAll('details').forEach((group) => group.open = true)")
        assert violations(page) == [], place
    page.get_by_label("Find in the transcript").fill("boats")
    word(page, "old").dblclick()
    assert violations(page) == []
    dialogs = ("Replace…", "Add…", "Redact everywhere…", "Enrol…", "Subtitles")
    for button in ("Rename or merge Person 1", *dialogs, "History", "Delete"):
        press(page, button)
        expect(page.get_by_role("dialog")).to_be_visible()
        assert violations(page) == [], button
        page.keyboard.press("Escape")


def test_a_transcript_is_corrected_with_the_keyboard_alone(page, idle_fleet, source):
    job, keyboard = written_job(idle_fleet.manual_worker, source, ENGLISH), page.keyboard
    page.goto(f"{idle_fleet.api.url}/#/jobs/{job}")
    expect(page.locator(".editable .word")).not_to_have_count(0)
    for time, right in (("0:00", "bridge"), ("0:20", "dogs")):
        keyboard.press("Control+d")
        expect(page.get_by_label(f"Text at {time}")).to_be_focused()
        keyboard.type(right)
    for key in ("Enter", "ArrowUp", "Enter", "End", "Backspace", "!", "Tab", "Enter"):
        keyboard.press(key)
    keyboard.type("Ada\n")
    expect(page.locator(".segment .speaker:visible")).to_have_text(["Ada"])
    expect(page.locator(".saving")).to_have_text("Saved")
    assert [(one["text"], one["speaker"]) for one in idle_fleet.api.read(job, "transcript")["segments"]] == [
        ("The old bridge will be closed.", None),
        ("Small boats should wait!", "Ada"),
        ("Keep your dogs away.", None),
    ]


def test_a_job_that_changes_language_names_each_with_its_length(page, idle_fleet, source):
    lines = ["Press two, please.", "Buenos días, quiero hablar con alguien del banco."]
    job = written_job(idle_fleet.manual_worker, source, lines, ["en", "es"])
    page.goto(f"{idle_fleet.api.url}/#/jobs/{job}")
    expect(page.locator("dd p")).to_have_text(["Spanish, 0:03", "English, 0:01"])


def test_right_to_left_text_is_edited_in_its_direction(page, idle_fleet, source):
    job = written_job(idle_fleet.manual_worker, source, ["Ada אמרה שלום לכולם."], "he")
    page.goto(f"{idle_fleet.api.url}/#/jobs/{job}")
    expect(page.locator(".editable .word")).to_have_count(4)
    word(page, "שלום").dblclick()
    expect(page.get_by_label("Text at")).to_have_css("direction", "rtl")
    page.keyboard.type("תודה\n")
    expect(page.locator(".saving")).to_have_text("Saved")
    assert idle_fleet.api.read(job, "transcript")["text"] == "Ada אמרה תודה לכולם."
    lefts = [one.bounding_box()["x"] for one in page.locator(".word").all()]
    assert len(lefts) == 4 and lefts == sorted(lefts, reverse=True)
