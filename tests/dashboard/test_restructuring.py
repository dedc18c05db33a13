"""Segments are split, joined, added, moved and redacted, on a fleet with real Whisper."""

import re

import pytest
from playwright.sync_api import expect

from rig import media
from rig.browser import downloaded, excuse, press, saved, sign_in, word
from rig.replies import text_of
from rig.servers import eventually


def segments(fleet, job):
    return fleet.api.read(job, "transcript")["segments"]


def texts(fleet, job):
    return [segment["text"] for segment in segments(fleet, job)]


def put_caret(page, before):
    """Open the segment with this word, and put the caret at the word's start."""
    word(page, before).dblclick()
    page.keyboard.press("ArrowLeft")


def drag(page, x, y, by):
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + by, y, steps=4)
    page.mouse.up()


def test_enter_splits_at_the_caret_and_typing_goes_on_in_the_second_part(page, fleet, job):
    first, *rest = texts(fleet, job)
    put_caret(page, "closed")
    page.keyboard.type("\nfully ")
    page.keyboard.press("Escape")
    head, _, tail = first.partition(" closed")
    assert eventually(lambda: texts(fleet, job) == [head, f"fully closed{tail}", *rest])


def test_backspace_at_the_start_joins_to_the_segment_before(page, fleet, job):
    first, second, *rest = texts(fleet, job)
    page.locator(".segment").nth(1).locator(".word").first.dblclick()
    for key in ("Home", "Backspace", "Escape"):
        page.keyboard.press(key)
    assert eventually(lambda: texts(fleet, job) == [f"{first} {second}", *rest])


def test_a_split_is_undone_without_another_tabs_edit(page, fleet, job):
    before = texts(fleet, job)
    put_caret(page, "closed")
    page.keyboard.press("Enter")
    saved(page)
    page.keyboard.press("Escape")
    edit = {"op": "replace", "find": "boats", "with": "ships"}
    fleet.api.post(f"/v1/jobs/{job}/edits", json={"revision": 1, "edits": [edit]}).raise_for_status()
    expect(word(page, "ships")).to_be_visible()
    press(page, "Undo")
    assert eventually(lambda: texts(fleet, job) == [text.replace("boats", "ships") for text in before])


def test_restoring_does_not_drop_what_another_tab_has_saved_since(page, fleet, job):
    def replace(revision, old, new):
        edits = [{"op": "replace", "find": old, "with": new}]
        fleet.api.post(
            f"/v1/jobs/{job}/edits", json={"revision": revision, "edits": edits}
        ).raise_for_status()

    replace(0, "old", "grey")
    expect(word(page, "grey")).to_be_visible()
    press(page, "History")
    expect(page.get_by_role("dialog")).to_be_visible()
    replace(1, "boats", "ships")
    expect(word(page, "ships")).to_be_visible()  # The page knows of it, but the open dialog does not list it.
    press(page, "Restore revision 0")
    expect(page.locator(".refusals")).to_contain_text("that would be lost")
    assert "ships" in " ".join(texts(fleet, job))
    excuse(page, "409")


def test_a_missed_sentence_is_added_in_a_stretch_of_the_waveform(page, fleet, job):
    box = page.locator(".wave").bounding_box()
    drag(page, box["x"] + box["width"] * 0.2, box["y"] + 50, 40)
    press(page, "Add a sentence in the stretch")
    page.keyboard.type("Mind the gap.\n")
    saved(page)
    added = next(segment for segment in segments(fleet, job) if segment["text"] == "Mind the gap.")
    assert added["start"] > 1 and all(one["start"] < one["end"] for one in added["words"])


def test_an_edge_is_dragged(page, fleet, job):
    before = segments(fleet, job)[0]
    edge = page.get_by_role("slider", name="End of “The old").bounding_box()
    drag(page, edge["x"] + edge["width"] / 2, edge["y"] + 40, -30)
    saved(page)
    after = segments(fleet, job)[0]
    assert (after["start"], after["text"]) == (before["start"], before["text"])
    assert before["end"] - 1.5 < after["end"] < before["end"] - 0.3


def test_nudges_that_follow_each_other_are_undone_together(page, fleet, job):
    before = segments(fleet, job)
    page.locator(".text").focus()
    for key in ("ArrowDown", *["Shift+ArrowRight"] * 3):
        page.keyboard.press(key)
    saved(page)
    moved = [
        round(new["start"] - old["start"], 2) for old, new in zip(before, segments(fleet, job), strict=True)
    ]
    assert max(moved) == 0.15
    page.keyboard.press("Control+z")
    assert eventually(lambda: segments(fleet, job) == before)


def test_a_silenced_stretch_is_flat_in_the_waveform(page, fleet, job):
    def peaks():
        return eventually(lambda: fleet.api.get(f"/v1/jobs/{job}/peaks").content)

    box, before = page.locator(".wave").bounding_box(), peaks()
    drag(page, box["x"] + box["width"] * 0.1, box["y"] + 50, 60)
    press(page, "Silence the stretch")
    press(page, "Silence")
    saved(page)
    (span,) = fleet.api.read(job, "transcript")["redactions"]
    inside = slice(round(50 * span["start"]) + 1, round(50 * span["end"]) - 1)
    assert max(before[inside]) > 50 and max(peaks()[inside]) == 0 < max(peaks())


def test_a_redacted_word_is_nowhere_in_the_browser(page, fleet, job):
    word(page, "Monday").dblclick()
    page.keyboard.type("Sunday\n")
    saved(page)
    page.route("**/edits", lambda route: route.abort())
    word(page, "old").dblclick()
    page.keyboard.type("grey\n")
    expect(page.locator(".saving")).to_contain_text("kept in this browser")
    assert "bridge" in page.evaluate("JSON.stringify(localStorage)")
    edits = [{"op": "redact", "find": "bridge"}]
    fleet.api.post(f"/v1/jobs/{job}/edits", json={"revision": 1, "edits": edits}).raise_for_status()
    expect(page.locator(".text")).to_contain_text("The grey [REDACTED]")
    assert "bridge" not in page.evaluate("JSON.stringify(localStorage)") + page.content()
    page.unroute_all()
    saved(page)
    press(page, "Undo")
    expect(page.locator(".text")).to_contain_text("The old [REDACTED]")
    expect(page.get_by_role("button", name="Undo")).to_be_disabled()
    excuse(page, "net::ERR_", "409")


def test_the_cues_that_break_a_rule_are_marked_and_lead_to_their_place(page, fleet, job):
    word(page, "Monday").dblclick()
    page.keyboard.type(
        "Monday, and on every further day that the harbour master may see fit to name later on"
    )
    press(page, "Subtitles")
    expect(page.locator(".cues .cause").first).to_contain_text("characters a second")
    page.get_by_label("Only those that break a rule").check()
    broken = {violation["cue"] for violation in fleet.api.read(job, "check")["data"]}
    expect(page.locator(".cues li")).to_have_count(len(broken))
    page.locator(".cues .time").first.click()
    expect(page.locator(".segment.chosen")).to_contain_text("harbour master")


def test_a_speaker_is_enrolled_listed_and_erased(page, fleet, speaker_models, tmp_path):
    job = fleet.api.submit(media.write(tmp_path / "talk.wav", media.lines(0, 4)), speakers="1")
    sign_in(page, fleet.api, f"jobs/{job}")
    press(page, "Enrol…")
    page.get_by_label("Name in later recordings").fill("Harbour master")
    press(page, "Enrol")
    expect(page.locator("#toast")).to_contain_text("Harbour master")
    page.get_by_role("link", name="Voices").click()
    expect(page.locator("td.name")).to_have_text("Harbour master")
    press(page, "Delete")
    press(page, "Delete")
    expect(page.get_by_text("No voice is enrolled yet")).to_be_visible()


def test_an_interview_is_finished_with_the_keyboard_alone(page, fleet, speaker_models, shared):
    job = fleet.api.submit(shared / "audio/consultations/RES0209.ogg", speakers="2")
    before, keyboard = fleet.api.transcript(job)["segments"], page.keyboard
    place = next(n for n, one in enumerate(before) if n and len(one["words"]) > 6)
    sign_in(page, fleet.api, f"jobs/{job}")
    expect(page.locator(".saving")).to_contain_text("Double-click")
    while not page.locator(".text:focus").count():
        keyboard.press("Tab")
    while not page.locator(f"#segment-{before[place]['id']}.chosen").count():
        keyboard.press("ArrowDown")
    for key in ("Enter", "Control+Home"):
        keyboard.press(key)
    keyboard.type("Zebra crossing. \n")
    keyboard.press("Escape")
    expect(page.locator(".segment.chosen p")).to_have_text(before[place]["text"])
    for key in ("Control+Shift+ArrowLeft", "Control+Shift+ArrowLeft", "n"):
        keyboard.press(key)
    keyboard.type("Dr Okafor\n")
    expect(page.locator(".text")).to_contain_text("Dr Okafor")
    keyboard.press("r")
    keyboard.type("cough\n")
    expect(page.locator("#toast")).to_contain_text("Redacted in")
    after = segments(fleet, job)
    assert after[place]["text"] == "Zebra crossing."
    assert after[place + 1]["end"] == pytest.approx(before[place]["end"] - 0.1, abs=0.002)

    card = page.locator(".card", has_text="Download")
    for button in set(card.get_by_role("button").all_text_contents()) - {"RTTM", "Redacted audio"}:
        name, content = downloaded(page, button)
        text = text_of(content) if name.endswith("docx") else content.decode()
        assert "Zebra" in text and "REDACTED" in text and not re.search(r"(?i)\bcough\b", text), name
        assert "Dr Okafor" in text or button == "Verbose", name
