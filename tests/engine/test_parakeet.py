"""Parakeet transcribes through the same steps as Whisper, and the shared checks repair its faults."""

import json
import re
from dataclasses import replace

import pytest

from rig import media
from rig.local_server import codes, matches_text
from rig.media import lines, silence
from rig.replies import text_of
from stenopool.formats import FORMATS, Style
from stenopool.models.families import PARAKEET, family_of
from stenopool.settings import Settings
from stenopool_worker.engines.conformer.engine import ConformerEngine
from stenopool_worker.engines.registry import fetch_model

SPEECH = lines(1, 4)


def test_words_have_times_and_every_format_has_them_without_invented_scores(parakeet_server):
    transcript = parakeet_server.transcribe(silence(3) + SPEECH)
    assert matches_text(transcript, SPEECH.text) and codes(transcript) == []
    assert (transcript.language, transcript.model) == ("en", "parakeet")
    spans = media.utterances()[1:4]
    starts = [start - spans[0][0] + 3.3 for start, _, _ in spans]
    assert [segment.start for segment in transcript.segments] == pytest.approx(starts, abs=0.25)
    probabilities = [word.probability for segment in transcript.segments for word in segment.words]
    assert 0 < min(probabilities) < 0.99 < max(probabilities) <= 1
    rendered = {
        name: text_of(FORMATS[name].content(transcript, Style())) for name in FORMATS.keys() - {"rttm"}
    }
    assert all("lighthouse" in text for text in rendered.values())
    segment = json.loads(rendered["json"])["segments"][0]
    assert {segment[name] for name in ("avg_logprob", "no_speech_prob", "temperature")} == {None}


@pytest.mark.parametrize(
    ("options", "segments"),
    [({"timestamps": "none"}, 1), ({"timestamps": "segment"}, 2), ({"single_segment": True}, 1)],
)
def test_the_options_for_segments_hold(parakeet_server, options, segments):
    transcript = parakeet_server.transcribe(lines(1, 3), language="en", **options)
    assert matches_text(transcript, lines(1, 3).text) and len(transcript.segments) == segments
    assert bool(transcript.segments[0].words) == ("timestamps" not in options)


def test_each_stretch_gets_its_language_with_multilingual(parakeet_server):
    speech = lines(1, 2) + silence(1) + lines(0, 1, media.SPANISH_SAMPLE)
    segments = parakeet_server.transcribe(speech, multilingual=True).segments
    assert (segments[0].language, segments[-1].language) == ("en", "es")


@pytest.fixture
def japanese(shared):
    return media.Speech(media.decoded(shared / "audio/languages/ja-0.ogg"))


@pytest.mark.parametrize("options", [{}, {"language": "en"}, {"multilingual": True}])
def test_a_language_that_no_model_on_offer_knows_is_left_out_with_its_times(
    parakeet_server, japanese, options
):
    english = lines(1, 4)
    transcript = parakeet_server.transcribe(english + japanese, **options)
    left_out = [warning for warning in transcript.warnings if warning.code == "unsupported_language"]
    start = english.seconds
    assert (left_out[0].start, left_out[-1].end) == pytest.approx((start + 1.4, start + 12.8), abs=1)
    assert "Japanese" in left_out[0].message and matches_text(transcript, english.text)


@pytest.mark.parametrize("options", [{}, {"language": "en"}])
def test_a_recording_that_no_model_on_offer_can_read_fails(parakeet_server, japanese, options):
    error = parakeet_server.ended(parakeet_server.submit(japanese, **options)).error
    assert error.code == "unsupported_option" and re.search(
        r"from 1\.\d s to 1\d\.\d s.* Japanese", error.message
    )


def test_a_retry_of_a_recording_that_no_model_can_read_does_not_pass_for_a_success(parakeet_server, japanese):
    job = parakeet_server.ended(parakeet_server.submit(japanese))
    parakeet_server.ledger.jobs.retry(job.id)
    assert parakeet_server.ended(job.id).error == job.error


@pytest.mark.parametrize(
    ("language", "text"),
    [("sl", "Vklopi luč v spalnici."), ("pl", "Nieważne."), ("hr", "Ne znam što da kažem.")],
)
def test_a_language_in_latin_letters_is_written_in_them(parakeet_server, language, text):
    written = parakeet_server.transcribe(
        media.spoken(text, voice="ru" if language == "hr" else language), language=language
    ).text
    assert written and not re.search("[\u0370-\u04ff]", written)


def test_skipped_speech_is_transcribed_again(parakeet_server, monkeypatch):
    transcribe = ConformerEngine.transcribe

    def skipping(engine, requests):
        return [
            replace(result, word_groups=[result.words[:8] + result.words[-8:]])
            if request.window.seconds > 15
            else result
            for request, result in zip(requests, transcribe(engine, requests), strict=True)
        ]

    monkeypatch.setattr(ConformerEngine, "transcribe", skipping)
    transcript = parakeet_server.transcribe(SPEECH, language="en")
    assert matches_text(transcript, SPEECH.text) and codes(transcript) == []


def test_a_short_utterance_after_silence_is_not_lost(parakeet_server, shared):
    speech = media.Speech(media.decoded(shared / "audio/odd/clean.mp3")).between(2.6, 4.2)
    assert "life" in parakeet_server.transcribe(silence(0.5) + speech, language="en").text.lower()


def test_music_gives_no_words(parakeet_server):
    transcript = parakeet_server.transcribe(lines(1, 2) + media.music(4) + lines(3, 4), language="en")
    assert matches_text(transcript, f"{lines(1, 2).text} {lines(3, 4).text}", wer=3)


def test_a_vocabulary_mends_a_name_and_a_thousand_other_terms_change_nothing(parakeet_server):
    speech = lines(1, 2) + media.spoken("Please send the report to Mister Morland at Kwikmart tomorrow.")
    plain = parakeet_server.transcribe(speech, language="en").text
    syllables = ["ba", "der", "fi", "gon", "ko", "lim", "mu", "ras", "ti", "wen"]
    others = [f"{a}{b}{c}".title() for a in syllables for b in syllables for c in syllables]
    assert parakeet_server.transcribe(speech, language="en", vocabulary=others).text == plain
    boosted = parakeet_server.transcribe(speech, language="en", vocabulary=[*others, "Moreland"]).text
    assert "Moreland" in boosted and "Moreland" not in plain and boosted[:90] == plain[:90]


def test_a_fine_tune_is_known_by_its_configuration_whatever_its_name(parakeet, base, tmp_path):
    for name, folder in {"our-calls": parakeet, "parakeet": base}.items():
        (tmp_path / name).symlink_to(folder)
    assert family_of(str(tmp_path / "our-calls")) is PARAKEET
    assert fetch_model(Settings(), str(tmp_path / "our-calls")) == parakeet
    assert fetch_model(Settings(), str(tmp_path / "parakeet")) == base


def test_its_words_get_speakers(parakeet_server, speaker_models):
    reply = media.spoken("I have written all of that down. Please go on, and tell me what happened next.")
    transcript = parakeet_server.transcribe(lines(1, 3) + reply, language="en", speakers="auto")
    assert matches_text(" ".join(s.text for s in transcript.segments if s.speaker == "B"), reply.text, wer=20)
