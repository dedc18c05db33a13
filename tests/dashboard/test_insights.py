"""A job's summary, chapters and translation are shown. A scripted chat server writes them."""

import pytest
from playwright.sync_api import expect

from rig import media, scripted_chat
from rig.browser import downloaded, press, violations


@pytest.fixture
def read_job(page, new_fleet, web_server, base, tmp_path):
    web_server.serve(scripted_chat.PATH, scripted_chat.fitting)
    fleet = new_fleet(models="base", llm_url=web_server.url)
    fleet.add_workers(1)
    page.goto(f"{fleet.api.url}/#/submit")
    page.get_by_label("Drop files here").set_input_files(media.write(tmp_path / "a.wav", media.lines(0, 3)))
    page.get_by_text("Summary, questions and translation").click()
    page.get_by_label("Chapters").select_option("true")
    page.get_by_label("Translate into").fill("German")
    page.get_by_label("Questions, one on each line").fill("closed:boolean=Is it closed?\nwho=Who speaks?")
    press(page, "Transcribe")
    return page.locator(".card", has_text="Insights")


def test_chapters_lead_into_the_audio_and_a_translation_stands_beside_its_original(page, read_job):
    expect(read_job.locator("dt")).to_have_text(["closed", "who"])
    chapter = read_job.locator("li").last
    chapter.get_by_role("button").click()
    assert page.locator(".segment.chosen p").inner_text() in chapter.inner_text()
    page.get_by_label("Translation to show and download").select_option("de")
    expect(page.locator(".segment", has_text="old bridge").locator(".translation")).to_contain_text(
        "OLD BRIDGE"
    )
    name, content = downloaded(page, "SRT")
    assert name == "a.de.srt" and b"OLD BRIDGE" in content
    assert violations(page) == []
