"""Transcripts are corrected, searched and downloaded on a fleet with Postgres, SeaweedFS and real Whisper."""

import io
import json

import pandas as pd
import pytest
from playwright.sync_api import expect

from rig import media
from rig.browser import audio, downloaded, excuse, press, saved, sign_in, sign_out, word
from rig.replies import text_of
from rig.servers import eventually
from stenopool.formats import FORMATS


@pytest.fixture
def second_tab(page, fleet, job):
    tab = page.context.new_page()
    sign_in(tab, fleet.api, f"jobs/{job}")
    expect(tab.locator(".saving")).to_contain_text("Double-click")
    return tab


def retype(page, old, new):
    word(page, old).dblclick()
    page.keyboard.type(new)
    page.keyboard.press("Enter")


def replace(page, old, new):
    page.keyboard.press("Control+h")
    page.keyboard.type(old)
    page.keyboard.press("Tab")
    page.keyboard.type(f"{new}\n")


def stored(fleet, job):
    return fleet.api.read(job, "transcript")["text"]


def cut_off(page):
    """The page can read nothing of others' edits, and save none of its own."""
    page.route("**/v1/jobs/*/{edits,segments*}", lambda route: route.abort())


def reconnect(page):
    page.unroute_all()
    excuse(page, "net::ERR_")


def test_a_correction_is_saved_as_it_is_typed_and_can_be_undone(page, fleet, job):
    original = fleet.api.read(job, "transcript")["segments"]
    word(page, "Monday").dblclick()
    page.keyboard.type("<b>Tuesday")
    saved(page)
    assert "closed on <b>Tuesday" in stored(fleet, job)
    page.keyboard.press("Enter")
    expect(word(page, "<b>Tuesday")).to_be_visible()
    page.keyboard.press("Control+z")
    expect(word(page, "Monday")).to_be_visible()
    assert fleet.api.read(job, "transcript")["segments"] == original


def test_a_replacement_is_in_the_history_and_an_earlier_revision_is_restored(page, fleet, job):
    replace(page, "THE", "that")
    expect(page.locator("#toast")).to_contain_text("Replaced in")
    assert " the " not in stored(fleet, job) and "that lighthouse" in stored(fleet, job)
    press(page, "History")
    expect(page.locator(".history li")).to_contain_text(["“THE” becomes “that” everywhere", "As it was"])
    press(page, "Restore revision 0")
    expect(page.locator(".text")).to_contain_text("the lighthouse")
    assert fleet.api.read(job)["revision"] == 2


def test_two_tabs_that_change_different_words_of_a_segment_keep_both(page, fleet, job, second_tab):
    cut_off(page)
    retype(page, "old", "new")
    retype(second_tab, "closed", "shut")
    saved(second_tab)
    reconnect(page)
    saved(page)
    assert "The new bridge will be shut" in stored(fleet, job)
    second_tab.bring_to_front()
    expect(second_tab.locator(".text")).to_contain_text("The new bridge will be shut")
    press(page, "Undo")
    expect(page.locator(".text")).to_contain_text("The old bridge will be shut")
    excuse(page, "409", "net::ERR_")


def test_two_tabs_that_change_the_same_word_are_asked_which_to_keep(page, fleet, job, second_tab):
    cut_off(page)
    retype(page, "old", "new")
    retype(second_tab, "old", "grey")
    saved(second_tab)
    reconnect(page)
    expect(page.locator(".refusals p")).to_contain_text(["Not saved", "The new bridge", "The grey bridge"])
    assert "The grey bridge" in stored(fleet, job)
    press(page, "Use mine")
    saved(page)
    assert "The new bridge" in stored(fleet, job)
    excuse(page, "409", "net::ERR_")


def test_an_edit_outlasts_a_lost_connection_and_a_reload(page, fleet, job):
    page.route("**/edits", lambda route: route.abort())
    retype(page, "Monday", "Friday")
    expect(page.locator(".saving")).to_have_text("Not saved yet, but kept in this browser")
    page.on("dialog", lambda dialog: dialog.accept())
    page.reload()
    expect(page.locator(".text")).to_contain_text("closed on Friday")
    assert "Friday" not in stored(fleet, job)
    reconnect(page)
    saved(page)
    assert "closed on Friday" in stored(fleet, job) and page.evaluate("localStorage.length") == 0
    excuse(page, "net::ERR_")


def test_an_edit_whose_reply_is_lost_is_made_once(page, fleet, job):
    page.route("**/edits", lambda route: (route.fetch(), route.abort()), times=1)
    replace(page, "bridge", "bridge deck")
    expect(word(page, "deck")).to_be_visible()
    saved(page)
    assert "The old bridge deck will" in stored(fleet, job) and fleet.api.read(job)["revision"] == 1
    excuse(page, "409", "net::ERR_")


def test_speakers_are_renamed_given_a_segment_and_merged(page, fleet, speaker_models, tmp_path):
    left, right = media.lines(0, 2), media.lines(2, 3)
    path = media.write(tmp_path / "call.wav", left, media.silence(left.seconds) + right)
    job = fleet.api.submit(path, channels="separate", speakers="2")
    sign_in(page, fleet.api, f"jobs/{job}")
    turns, lanes = page.locator(".segment .speaker:visible"), page.locator(".of-speakers > div")
    press(page, "Rename or merge A")
    page.keyboard.type("Zoë\n")
    expect(turns).to_have_text(["Zoë", "B"])
    expect(lanes).to_contain_text(["Zoë0:", "B0:0"])
    word(page, "morning").dblclick()
    press(page, "Speaker: Zoë")
    page.get_by_role("dialog").get_by_role("button", name="B", exact=True).click()
    expect(turns).to_have_text(["B", "Zoë", "B"])
    saved(page)
    expect(lanes).to_contain_text(["Zoë", "B"])
    press(page, "Rename or merge B")
    page.get_by_role("dialog").get_by_role("button", name="Zoë").click()
    expect(lanes).to_contain_text(["100%"])
    saved(page)
    assert {segment["speaker"] for segment in fleet.api.read(job, "transcript")["segments"]} == {"Zoë"}

    buttons = page.locator(".card", has_text="Download").get_by_role("button").all_text_contents()
    files = dict(downloaded(page, button) for button in buttons)
    assert len(files) == len(FORMATS) and "Zoë" in text_of(files["call.docx"])
    assert json.loads(files["call.diarized.json"])["segments"][0]["speaker"] == "Zoë"


def test_a_download_has_the_edit_that_was_just_typed_and_the_whole_name(page, fleet, job):
    word(page, "Monday").dblclick()
    page.keyboard.type("Sunday")
    name, content = downloaded(page, "Text")
    assert name == "Интервью 12.03.txt" and b"closed on Sunday" in content
    named = fleet.api.submit(fleet.put(media.SPANISH_SAMPLE, "Интервью 12.03"), end="5")
    page.goto(f"{fleet.api.url}/#/jobs/{named}")
    expect(page.locator("h1")).to_have_text("Интервью 12.03succeeded")
    assert downloaded(page, "SRT")[0] == "Интервью 12.03.srt"


def test_a_hit_opens_at_its_moment_and_its_address_can_be_shared(page, fleet, job):
    retype(page, "lighthouse", "Leuchttürme")
    saved(page)
    page.get_by_role("link", name="Search").click()
    page.keyboard.type("leuchtturme boats\n")
    expect(page.locator(".found mark")).to_have_text(["boats", "Leuchttürme"])
    page.locator(".found").click()
    expect(page.locator(".segment.chosen")).to_contain_text("Leuchttürme")
    shared = page.context.new_page()
    sign_in(shared, fleet.api, page.url.partition("#/")[2])
    expect(shared.locator(".segment.chosen")).to_contain_text("Leuchttürme")
    assert eventually(lambda: audio(shared, "readyState") and audio(shared, "currentTime")) > 6


def test_a_batch_gives_its_table_and_is_searched_alone(page, fleet, job, tmp_path):
    fleet.put(media.write(tmp_path / "a.wav", media.lines(2, 3)), "table/a.wav")
    page.get_by_role("link", name="Submit").click()
    page.get_by_label("Or sources").fill(f"s3://{fleet.sources}/table")
    press(page, "It is a folder")
    press(page, "Transcribe")
    expect(page.locator("h1 .badge")).to_have_text("succeeded")
    table = pd.read_parquet(io.BytesIO(downloaded(page, "Download table as Parquet")[1]))
    assert "Small boats" in " ".join(table["text"])
    page.get_by_role("link", name="Search its transcripts").click()
    page.keyboard.type("boats\n")
    expect(page.locator(".card h2")).to_have_text(["a.wav"])


def test_a_read_only_key_reads_and_cannot_correct(page, fleet, job):
    sign_out(page)
    sign_in(page, fleet.api, f"jobs/{job}", fleet.ledger.tenants.create_key("admin", read_only=True)[1])
    word(page, "Monday").dblclick()
    expect(page.locator("#account")).to_contain_text("read-only")
    expect(page.locator(".tools button")).to_have_text(["Next doubtful word", "Subtitles", "Keys"])
    expect(page.locator("textarea, .steering")).to_have_count(0)
