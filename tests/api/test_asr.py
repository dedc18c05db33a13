"""The requests of Bazarr and of whisper-asr-webservice's other clients get the replies that they expect."""

import httpx
import pytest
import srt

from rig import media
from stenopool_worker.audio.samples import to_pcm

BAZARR = {
    "task": "transcribe",
    "language": "en",
    "output": "srt",
    "encode": "false",
    "video_file": "/tv/Pilot.mkv",
}


@pytest.fixture
def post(live_api):
    def send(path, audio, key="sesame", **query):
        address = live_api.url.replace("//", f"//bazarr:{key}@") + path
        return httpx.post(address, params=query, files={"audio_file": audio}, timeout=120)

    return send


def test_bazarr_gets_subtitles_for_bare_samples_with_its_key_as_a_password(post, live_api):
    reply = post("/asr", to_pcm(media.decoded(media.SAMPLE)[: 16_000 * 8]), **BAZARR)
    assert "Good morning" in next(srt.parse(reply.text)).content
    job = live_api.read(reply.headers["x-request-id"])
    assert (job["name"], job["duration"], job["warnings"]) == ("Pilot.mkv", 8, [])


def test_bazarr_gets_no_error_that_it_would_save_as_subtitles(post):
    reply = post("/asr", b"\0\0", key="wrong", **BAZARR)
    assert (reply.status_code, reply.content) == (401, b"")


def test_json_has_the_languages_code_and_each_segments_words(post):
    reply = post("/asr", media.SPANISH_SAMPLE.read_bytes(), output="json", word_timestamps="true").json()
    assert reply["language"] == "es" and reply["segments"][0]["words"][0]["probability"] > 0


def test_the_language_is_detected(post):
    reply = post("/detect-language", to_pcm(media.decoded(media.SPANISH_SAMPLE)), encode="false")
    assert reply.json() == {"detected_language": "spanish", "language_code": "es"}


def test_silence_has_no_language(post):
    assert post("/detect-language", bytes(32_000), encode="false").json()["language_code"] == "und"
