"""The dashboard on `stenopool serve`, with real Whisper and a key."""

import pytest
import srt
from playwright.sync_api import expect

from rig import media
from rig.browser import audio, downloaded, excuse, press, sign_in, sign_out
from rig.processes import Api, environment
from rig.servers import eventually

MARKUP = "<img src=x onerror=alert(1)><b>a&amp;b.wav"


@pytest.fixture(scope="module")
def server(base, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dashboard")
    settings = {
        "models": "base",
        "api_key": "sesame",
        "batch_size": 1,
        "embedding_model": media.EMBEDDING_MODEL,
    }
    with Api(environment(home=folder / "home", **settings), folder) as api:
        yield api


def test_a_newcomer_uploads_watches_steers_listens_and_downloads(page, server, tmp_path):
    sign_in(page, server, key=" sesame ")
    page.get_by_role("link", name="Submit a recording").click()
    talk = media.write(tmp_path / "talk.wav", media.lines(), repeats=5).read_bytes()
    page.get_by_label("Drop files here").set_input_files(
        {"name": MARKUP, "mimeType": "audio/wav", "buffer": talk}
    )
    page.get_by_role("combobox", name="Language").fill("English")
    press(page, "Transcribe")

    segments, state = page.locator(".segment"), page.locator("h1 .badge")
    expect(segments.first).to_contain_text("Good morning")
    press(page, "Cancel")
    expect(state).to_have_text("cancelled")
    assert 0 < float(page.locator("progress").get_attribute("value")) < 1
    early = page.locator(".track .done").count()
    press(page, "Retry")
    expect(state).to_have_text("succeeded")
    job = server.get("/v1/jobs").json()["data"][0]
    said = server.read(job["id"], "transcript")["segments"]
    page.get_by_label("Find in the transcript").fill("SAFE  journey")
    expect(page.locator(".find")).to_contain_text("1 of 5")
    page.keyboard.press("Shift+Enter")
    expect(page.locator(".word.current").first).to_be_in_viewport()
    expect(segments).to_have_count(len(said))
    assert segments.locator("p").all_text_contents() == [segment["text"] for segment in said]
    assert 0 < early < page.locator(".track .done").count()

    word = next(word for segment in said for word in segment["words"] if word["word"] == " bridge")
    page.locator(".word", has_text="bridge").first.click()
    eventually(lambda: audio(page, "currentTime") > word["end"] + 0.5)
    assert page.locator("audio").evaluate("audio => audio.played.start(0)") == pytest.approx(
        word["start"], abs=0.05
    )
    page.locator("audio").evaluate(
        "(audio, time) => { audio.pause(); audio.currentTime = time }", word["start"] + 0.02
    )
    expect(page.locator(".word.spoken")).to_have_text("bridge")

    name, subtitles = downloaded(page, "SRT")
    assert name.endswith("b.srt") and next(srt.parse(subtitles.decode())).content.startswith("Good morning")

    expect(page.locator("h1 bdi")).to_have_text(MARKUP)
    for tab in ("Overview", "Jobs"):
        page.get_by_role("link", name=tab, exact=True).click()
        expect(page.get_by_role("link", name=MARKUP)).to_be_visible()
        assert page.locator("main img, main b").count() == 0
    assert page.context.cookies() == []
    press(page, "Delete")
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("There are no jobs yet")).to_be_visible()


def test_a_format_that_browsers_cannot_play_is_converted(page, server, tmp_path):
    call = media.write(tmp_path / "call.wav", media.lines(0, 1), media.lines(1, 2), codec="adpcm_ima_wav")
    job = server.ended(server.submit(call, channels="separate"))
    sign_in(page, server, f"jobs/{job['id']}")
    expect(page.locator(".segment .speaker")).to_contain_text(["Channel 0"])
    page.locator(".word", has_text="bridge").click()
    eventually(lambda: audio(page, "currentTime") > 1)
    assert audio(page, "src").endswith("wav") and audio(page, "duration") == pytest.approx(
        job["duration"], abs=0.01
    )


def test_a_chosen_track_is_shown_and_played(page, server, tmp_path):
    second = media.lines(1, 3)
    path = media.write_tracks(
        tmp_path / "a.mp4", media.lines(0, 1), second, codec="aac", languages=["ger", "eng"]
    )
    sign_in(page, server, "submit")
    page.get_by_label("Drop files here").set_input_files(path)
    page.get_by_text("Track and part").click()
    page.get_by_label("Audio track").fill("English")
    press(page, "Transcribe")
    expect(page.locator(".segment").first).to_contain_text("The old bridge")
    expect(page.get_by_text("0, German (left out)")).to_be_visible()
    eventually(lambda: audio(page, "readyState"))
    assert audio(page, "src").endswith("wav") and audio(page, "duration") == pytest.approx(
        second.seconds, abs=0.2
    )


def test_speakers_are_asked_for_and_shown_as_text(page, server, speaker_models, tmp_path):
    left, right = media.lines(0, 1), media.lines(1, 2)
    sign_in(page, server, "submit")
    path = media.write(tmp_path / "call.wav", left, media.silence(left.seconds) + right)
    page.get_by_label("Drop files here").set_input_files(path)
    page.get_by_label("Channels").select_option("separate")
    page.get_by_text("Who is who").click()
    page.get_by_label("Channel names").fill("<b>Ada")
    page.get_by_label("Speakers").fill("2")
    press(page, "Transcribe")
    expect(page.locator(".segment .speaker:visible")).to_have_text(["<b>Ada", "A"])
    expect(page.locator(".of-windows bdi")).to_have_text(["<b>Ada", "Channel 1"])
    assert b" <b>Ada " in downloaded(page, "RTTM")[1]


def test_a_redacted_job_is_played_and_shown_as_it_was_last_edited(page, server, tmp_path):
    sign_in(page, server, "submit")
    page.get_by_label("Drop files here").set_input_files(
        media.write(tmp_path / "talk.wav", media.lines(0, 1))
    )
    page.get_by_text("Spelling and words to remove").click()
    page.get_by_label("Further words to remove").fill("weekly")
    page.get_by_label("Spelling").fill("report=bulletin")
    press(page, "Transcribe")
    expect(page.locator(".segment").first).to_contain_text("[REDACTED] bulletin")
    eventually(lambda: audio(page, "readyState"))
    edit = {"op": "replace", "find": "bulletin", "with": "<b>news"}
    server.post(f"/v1/jobs/{page.url.rpartition('/')[2]}/edits", json={"revision": 0, "edits": [edit]})
    page.reload()
    expect(page.locator(".segment")).to_contain_text(["[REDACTED] <b>news"])
    expect(page.get_by_text("bulletin")).to_have_count(0)


def test_the_keys_cookie_is_for_one_address_and_goes_with_its_page(page, server):
    job = server.ended(server.submit(media.SPANISH_SAMPLE))["id"]
    sign_in(page, server, f"jobs/{job}")
    eventually(lambda: audio(page, "readyState"))
    assert [cookie["path"] for cookie in page.context.cookies()] == [f"/v1/jobs/{job}/audio"]
    page.goto(f"{server.url}/healthz")
    assert eventually(lambda: not page.context.cookies())
    excuse(page, "404")  # That page has no icon.


def test_a_wrong_key_is_told_and_signing_out_forgets_the_right_one(page, server):
    sign_in(page, server, "jobs", key="guess")
    expect(page.get_by_text("This server knows no such key.")).to_be_visible()
    assert "401" in page.errors.pop()
    sign_in(page, server, "jobs")
    expect(page.get_by_role("heading", name="Jobs", exact=True)).to_be_visible()
    page.reload()
    sign_out(page)
    page.reload()
    expect(page.get_by_label("API key")).to_be_focused()
