"""What is clicked is what is heard. The tests record the player's sound and find it in the speech."""

from functools import partial

import numpy as np
import pytest
from playwright.sync_api import expect

from rig import media
from rig.browser import audio, downloaded, excuse, press, sign_in, word
from rig.listening import heard_after, place_of
from rig.servers import eventually


def video(codec):
    return lambda path, speech: media.write_video(path, speech, codecs=("libx264", codec), rate=48_000)


def joined(path, speech):
    """The first part's header says that it is the whole, and the two have different sample rates."""
    halves = {16_000: speech.between(0, 5), 44_100: speech.between(5, speech.seconds)}
    parts = [media.write(path.with_stem(str(rate)), half, rate=rate) for rate, half in halves.items()]
    return media.joined(path, *parts)


def second_track(path, speech):
    return media.write_tracks(path, media.lines(5, 8), speech, default=1)


# Each has its writer, and the audio that the server should offer.
RECORDINGS = {
    "plain.wav": (media.write, "original"),
    "bare.mp3": (partial(media.write, write_xing="0"), "original"),
    "xing.mp3": (media.write, "wav"),
    "opus.ogg": (media.write, "original"),
    "aac.mp4": (video("aac"), "original"),
    "ac3.mp4": (video("ac3"), "wav"),
    "eac3.mp4": (video("eac3"), "wav"),
    "alac.mov": (video("alac"), "wav"),
    "joined.mp3": (joined, "wav"),
    "variable.mp3": (media.write_variable_mp3, "wav"),
    "second-track.mka": (second_track, "wav"),
    "phone.amr": (media.write_amr, "wav"),
}


def opened(page, fleet, recording, **options):
    """Open the recording's job once it can be played, and return its words by their text."""
    job = fleet.api.submit(recording, language="en", **options)
    segments = fleet.api.transcript(job)["segments"]
    sign_in(page, fleet.api, f"jobs/{job}")
    eventually(lambda: audio(page, "readyState"))
    return {word["word"].strip(" ,."): word for segment in segments for word in segment["words"]}


@pytest.mark.parametrize(
    ("name", "is_in_s3"), [*((name, False) for name in RECORDINGS), ("bare.mp3", True), ("phone.amr", True)]
)
def test_a_clicked_word_is_the_one_that_is_heard(page, fleet, tmp_path, name, is_in_s3):
    speech, (write, offered) = media.lines(0, 3), RECORDINGS[name]
    path = write(tmp_path / name, speech)
    said = opened(page, fleet, fleet.put(path) if is_in_s3 else path)
    heard = heard_after(page, word(page, "boats").click)
    assert place_of(heard, speech) == pytest.approx(said["boats"]["start"], abs=0.2)
    assert audio(page, "src").endswith(f"format={offered}")


def test_a_part_is_heard_at_its_times_in_the_whole(page, fleet, tmp_path):
    speech = media.lines(0, 3)
    said = opened(page, fleet, media.write(tmp_path / "talk.wav", speech), start="11.3")
    assert "bridge" not in said
    heard = heard_after(page, word(page, "boats").click)
    assert place_of(heard, speech) == pytest.approx(said["boats"]["start"], abs=0.2)


def test_a_redacted_selection_goes_from_the_text_the_player_and_the_download(page, fleet, tmp_path):
    speech = media.lines(0, 2)
    said = opened(page, fleet, media.write(tmp_path / "talk.wav", speech))
    press(page, "Redact selection…")
    expect(page.get_by_text("First select the words to redact.")).to_be_visible()
    first, last = (word(page, text).bounding_box() for text in ("old", "bridge"))
    page.mouse.move(first["x"] + 1, first["y"] + 8)
    page.mouse.down()
    page.mouse.move(last["x"] + last["width"] - 1, last["y"] + 8)
    page.mouse.up()
    press(page, "Redact selection…")
    expect(page.locator("blockquote")).to_have_text("old bridge")
    press(page, "Redact")
    expect(page.locator(".text")).to_contain_text("The [REDACTED] will be closed")

    eventually(lambda: "copy=1" in audio(page, "src") and audio(page, "readyState"))
    heard = heard_after(page, word(page, "[REDACTED]").click)
    assert place_of(heard, speech) >= said["bridge"]["end"]
    name, content = downloaded(page, "Redacted audio")
    (tmp_path / name).write_bytes(content)
    saved = media.Speech(media.decoded(tmp_path / name))
    assert name == "talk.redacted.wav" and saved.seconds == pytest.approx(speech.seconds, abs=0.01)
    assert np.abs(saved.between(said["old"]["start"], said["bridge"]["end"]).audio).max() == 0


def test_the_keyboard_plays_pauses_steps_back_and_changes_speed(page, fleet, tmp_path):
    opened(page, fleet, media.write(tmp_path / "talk.wav", media.lines(0, 3)))
    word(page, "workers").dblclick()
    eventually(lambda: not audio(page, "paused"))
    page.keyboard.press("Control+k")
    paused_at = audio(page, "currentTime")
    page.keyboard.press("Control+j")
    assert audio(page, "paused") and audio(page, "currentTime") == pytest.approx(paused_at - 3, abs=0.1)
    page.keyboard.press("Control+.")
    assert audio(page, "playbackRate") == 1.25
    expect(page.get_by_label("Text at")).to_be_focused()
    page.keyboard.press("Escape")
    page.keyboard.press("Space")
    assert not audio(page, "paused")


def test_a_recording_without_audio_has_no_player(page, fleet, tmp_path):
    job = fleet.api.ended(fleet.api.submit(media.write_video(tmp_path / "mute.mp4")))
    sign_in(page, fleet.api, f"jobs/{job['id']}")
    expect(page.get_by_text("Nothing was transcribed.")).to_be_visible()
    expect(page.locator(".player")).to_be_hidden()


def test_a_source_that_is_gone_is_told(page, fleet, tmp_path):
    job = fleet.api.submit(fleet.put(media.write(tmp_path / "gone.wav", media.lines(0, 1))))
    fleet.api.transcript(job)
    fleet.s3.client.delete_object(Bucket=fleet.sources, Key="gone.wav")
    sign_in(page, fleet.api, f"jobs/{job}")
    expect(page.locator(".player")).to_contain_text("gone.wav")
    expect(page.locator("audio")).to_be_hidden()
    excuse(page, "status of 4")
