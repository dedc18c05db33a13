"""Each stretch of speech is written in its own language, by either family, with no option."""

import pytest

from rig import media
from rig.local_server import codes, matches_text
from rig.media import lines, silence

ENGLISH, MORE, SPANISH = lines(0, 2), lines(3, 4), lines(sample=media.SPANISH_SAMPLE)


@pytest.fixture(params=["local_server", "parakeet_server"], ids=["base", "parakeet"])
def server(request, base, parakeet):
    return request.getfixturevalue(request.param)


def text_in(language, transcript):
    return " ".join(segment.text for segment in transcript.segments if segment.language == language)


def assert_each_in_its_language(transcript, english):
    assert matches_text(text_in("en", transcript), english.text, 10)
    assert matches_text(text_in("es", transcript), SPANISH.text, 25, "es")
    assert list(transcript.languages) == ["en", "es"] and codes(transcript) == []


def test_a_recording_that_goes_on_in_another_language_is_not_translated(server):
    english = lines() + lines()
    transcript = server.transcribe(english + silence(6) + SPANISH)
    assert_each_in_its_language(transcript, english)
    assert transcript.languages["es"] == pytest.approx(SPANISH.seconds, abs=2)


@pytest.mark.parametrize(
    "speech",
    [ENGLISH + MORE + SPANISH, ENGLISH + SPANISH + MORE, SPANISH + ENGLISH + MORE],
    ids=["last", "inside", "first"],
)
def test_two_languages_in_one_window_are_both_kept(server, speech):
    assert speech.seconds < 29.5
    assert_each_in_its_language(server.transcribe(speech), ENGLISH + MORE)


def test_the_language_of_a_job_is_its_commonest_and_not_its_first(server):
    first, second = (lines(n, n + 1, media.SPANISH_SAMPLE) + silence(6) for n in range(2))
    transcript = server.transcribe(first + second + first + lines())
    assert (transcript.segments[0].language, transcript.language) == ("es", "en")


def test_a_job_that_is_held_to_one_language_is_warned_of_another_with_its_times(server):
    transcript = server.transcribe(ENGLISH + SPANISH + MORE, language="en")
    (warning,) = (warning for warning in transcript.warnings if warning.code == "other_language")
    assert (warning.start, warning.end) == pytest.approx(
        (ENGLISH.seconds, ENGLISH.seconds + SPANISH.seconds), abs=1
    )
    assert "Spanish" in warning.message and list(transcript.languages) == ["en"]


def test_no_segment_gets_a_language_outside_of_languages(server):
    transcript = server.transcribe(ENGLISH + SPANISH + MORE, languages="en, Portuguese")
    assert "en" in transcript.languages and set(transcript.languages) <= {"en", "pt"}


def test_one_foreign_word_does_not_change_the_language(server):
    transcript = server.transcribe(ENGLISH + silence(6) + SPANISH.between(0, 1.2) + silence(6) + MORE)
    assert list(transcript.languages) == ["en"]


@pytest.mark.parametrize("name", ["cs-0", "cs-1", "cs-2", "pl-0", "pl-1", "pl-2"])
def test_a_short_clip_gets_the_language_of_its_text(parakeet_server, shared, name):
    assert parakeet_server.transcribe(shared / f"audio/short/{name}.ogg").language == name[:2]
