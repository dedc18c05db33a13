"""The main paths in Firefox, on a fleet with Postgres and SeaweedFS."""

import pytest
from selenium.webdriver import ActionChains, Keys

from rig import media
from rig.firefox import firefox
from rig.listening import heard_after, place_of
from rig.servers import eventually, skip_if_missing


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def page(fleet, downloads):
    with skip_if_missing(), firefox(downloads) as page:
        page.driver.get(fleet.api.url)
        page.find("[type=password]").send_keys("sesame", Keys.ENTER)
        page.find("#account", "admin")
        yield page


def plays_the_word(page, fleet, text, speech):
    job = page.driver.current_url.partition("/jobs/")[2].partition("?")[0]
    said = [word for segment in fleet.api.transcript(job)["segments"] for word in segment["words"]]
    start = next(word["start"] for word in said if text in word["word"])
    eventually(lambda: page.evaluate("() => document.querySelector('audio')?.readyState"))
    heard = heard_after(page, page.find(".word", text).click)
    return place_of(heard, speech) == pytest.approx(start, abs=0.2)


def test_a_call_is_uploaded_heard_corrected_downloaded_and_found(page, fleet, downloads, tmp_path):
    speech = media.lines(0, 3)
    page.find("nav a", "Submit").click()
    page.find(".drop input").send_keys(str(media.write(tmp_path / "call.mp3", speech)))
    page.find("button", "Transcribe").click()
    page.find(".saving", "Double-click")
    assert plays_the_word(page, fleet, "bridge", speech)

    ActionChains(page.driver).double_click(page.find(".word", "Monday")).perform()
    page.type("Tuesday", Keys.ENTER)
    page.find(".saving", "Saved")
    page.find("button", "Replace…").click()
    page.type("bridge", Keys.TAB, "viaduct", Keys.ENTER)
    page.find(".word", "viaduct")
    ActionChains(page.driver).double_click(page.find(".word", "lighthouse")).perform()
    page.type(Keys.ARROW_LEFT, Keys.ENTER, Keys.ESCAPE)
    eventually(
        lambda: page.evaluate("() => [...document.querySelectorAll('.segment p')].at(-1).innerText[0] == 'l'")
    )
    page.find("button", "SRT").click()
    saved = downloads / "call.srt"
    assert eventually(
        lambda: saved.exists() and {"viaduct", "Tuesday"} <= set(saved.read_text().replace(",", "").split())
    )

    page.find("nav a", "Search").click()
    page.find("[name=q]").send_keys("viaduct", Keys.ENTER)
    page.find("a.found", "Tuesday").click()
    page.find(".segment.chosen", "viaduct")


def test_a_prefix_is_transcribed_and_a_phone_recording_in_it_is_heard(page, fleet, tmp_path):
    speech = media.lines(0, 3)
    fleet.put(media.write_amr(tmp_path / "voicemail.amr", speech), "phone/voicemail.amr")
    page.find("nav a", "Submit").click()
    page.find("textarea").send_keys(f"s3://{fleet.sources}/phone/")
    page.find("button", "Transcribe").click()
    page.find("h1 .badge", "succeeded")
    page.find("td a", "voicemail.amr").click()
    page.find(".saving", "Double-click")
    assert plays_the_word(page, fleet, "boats", speech)
