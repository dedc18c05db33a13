"""Each option shows its effect on real Whisper."""

from itertools import groupby

import pytest

from rig import media
from rig.local_server import LocalServer, codes, matches_text
from rig.media import lines
from stenopool.settings import Settings
from stenopool_worker.engines.registry import load_engine
from stenopool_worker.engines.whisper.tokenizer import WhisperTokenizer

A, B = lines(0, 2), lines(2, 4)
SPANISH = lines(sample=media.SPANISH_SAMPLE)
MUFFLED = media.Speech(A.audio + media.noise(A.seconds, 0.12).audio)


@pytest.fixture(scope="module")
def plain(local_server):
    return local_server.transcribe(A)


def test_by_default_segments_are_sentences_with_word_times(local_server):
    transcript = local_server.transcribe(media.SAMPLE)
    assert matches_text(transcript, lines().text, wer=2) and (transcript.language, codes(transcript)) == (
        "en",
        [],
    )
    for segment, (start, end, _) in zip(transcript.segments, media.utterances(), strict=True):
        assert (segment.start, segment.end) == pytest.approx((start, end), abs=0.4)
        assert segment.words and all(0 < word.probability <= 1 for word in segment.words)
        assert -0.5 < segment.avg_logprob < 0 and segment.no_speech_prob < 0.2 and segment.temperature == 0


def test_translate_writes_english_with_times(local_server):
    transcript = local_server.transcribe(SPANISH, task="translate")
    assert transcript.language == "es" and "children" in transcript.text and "week" in transcript.text
    assert transcript.segments[-1].end == pytest.approx(SPANISH.seconds, abs=1.5)


def test_language_is_detected_unless_given(local_server):
    detected, given = (
        local_server.transcribe(SPANISH),
        local_server.transcribe(SPANISH, language="Portuguese"),
    )
    assert matches_text(detected, SPANISH.text, 15, "es")
    assert (detected.language, given.language) == ("es", "pt") and given.text != detected.text


def test_multilingual_follows_each_change(local_server):
    segments = local_server.transcribe(A + SPANISH + B, multilingual=True).segments
    stretches = [
        (code, " ".join(s.text for s in own)) for code, own in groupby(segments, lambda s: s.language)
    ]
    assert [code for code, _ in stretches] == ["en", "es", "en"]
    for (code, heard), speech in zip(stretches, [A, SPANISH, B], strict=True):
        assert matches_text(heard, speech.text, 20, code)


def test_a_prompt_sets_the_style(local_server, plain):
    prompted = local_server.transcribe(
        A, prompt="hello and thanks for coming we write with no capitals or marks"
    )
    assert prompted.text.startswith("good morning") and plain.text.startswith("Good morning")


def test_vocabulary_sets_a_spelling(local_server, plain):
    assert "harbour office" in local_server.transcribe(A, vocabulary=["harbour office", "Ada"]).text
    assert "harbour" not in plain.text


def test_with_context_a_window_is_prompted_with_the_text_before_it(local_server):
    speech = A + media.silence(6) + B
    alone, in_context = (
        local_server.transcribe(speech, no_context=value).segments for value in (True, False)
    )
    assert alone[0] == in_context[0] and alone[-1].avg_logprob != in_context[-1].avg_logprob
    assert matches_text(in_context[-1], lines(3, 4).text)


def test_timestamps_segment_leaves_out_words_and_none_gives_a_segment_for_each_window(local_server, plain):
    segments = local_server.transcribe(A, timestamps="segment").segments
    assert [(s.start, s.end, s.words) for s in segments] == [(s.start, s.end, []) for s in plain.segments]
    (window,) = local_server.transcribe(A, timestamps="none").segments
    assert (window.text, window.words) == (plain.text, [])


def test_single_segment(local_server):
    (segment,) = local_server.transcribe(A + media.silence(30) + B, single_segment=True).segments
    assert matches_text(segment, (A + B).text) and segment.end > 50


def test_separate_channels_keep_two_people_who_talk_at_once_apart(local_server, tmp_path):
    call = media.write(tmp_path / "call.flac", A, media.silence(2) + B)
    segments = local_server.transcribe(call, channels="separate").segments
    assert [segment.channel for segment in segments] == [0, 1, 0, 1]
    for channel, speech in enumerate([A, B]):
        assert matches_text(" ".join(s.text for s in segments if s.channel == channel), speech.text)


def test_more_beams_find_likelier_text(local_server):
    """Over several clips, since on any one of them some CPUs find the best text greedily."""
    clips = [media.Speech(s.audio + media.noise(s.seconds, 0.2).audio) for s in (A, B, lines(4, 6))]
    greedy, wide = (
        [
            local_server.transcribe(clip, language="en", decoding={"beam_size": size}).segments[0]
            for clip in clips
        ]
        for size in (1, 8)
    )
    assert sum(s.avg_logprob for s in wide) > sum(s.avg_logprob for s in greedy) + 0.03
    assert [s.text for s in wide] != [s.text for s in greedy]


def test_length_penalty_steers_the_length(local_server):
    decodings = ({"beam_size": 8, "length_penalty": penalty} for penalty in (-2, 4))
    short, long = (
        local_server.transcribe(MUFFLED, decoding=d, timestamps="none").segments[0] for d in decodings
    )
    assert len(short.tokens) < len(long.tokens)


def test_a_temperature_samples(local_server):
    """The thresholds are lifted, so that the unlikely text is kept."""
    decoding = {"temperatures": [1], "log_prob_threshold": -100, "compression_ratio_threshold": 100}
    runs = [local_server.transcribe(MUFFLED, language="en", decoding=decoding) for _ in range(3)]
    assert [{segment.temperature for segment in run.segments} for run in runs] == [{1}] * 3
    assert len({run.text for run in runs}) > 1


@pytest.mark.parametrize(
    ("decoding", "code"),
    [
        ({"log_prob_threshold": -0.001}, "low_confidence"),
        ({"compression_ratio_threshold": 0.1}, "repetition"),
    ],
)
def test_what_fails_a_threshold_is_kept_with_a_timed_warning(local_server, decoding, code):
    transcript = local_server.transcribe(lines(0, 1), decoding=decoding)
    assert "morning" in transcript.text and set(codes(transcript)) == {code}
    assert transcript.warnings[0].start == pytest.approx(0.3, abs=0.3)


def test_no_speech_threshold_drops_unlikely_text_and_says_so(local_server):
    transcript = local_server.transcribe(A, decoding={"no_speech_threshold": 0, "log_prob_threshold": -0.001})
    assert (transcript.text, codes(transcript)) == ("", ["speech_without_words"])


def test_suppress_tokens(local_server, base, plain):
    forbidden = WhisperTokenizer(base, multilingual=True).encode("bridge")
    assert "bridge" in plain.text
    text = local_server.transcribe(A, decoding={"suppress_tokens": forbidden}).text
    assert " bridge" not in text and "Monday" in text


def test_suppress_non_speech_forbids_symbols(local_server, base):
    """The model may not use its usual marks, so it reaches for others."""
    usual = WhisperTokenizer(base, multilingual=True).encode("a, a. a! a? a... a -")
    decodings = ({"suppress_tokens": usual, "suppress_non_speech": value} for value in (True, False))
    forbidden, allowed = (
        local_server.transcribe(A, prompt="Hello; well; so: yes;", decoding=d) for d in decodings
    )
    assert "morning" in forbidden.text
    assert not set(";:") & set(forbidden.text) and set(";:") & set(allowed.text)


def test_suppress_blank_forbids_empty_text(local_server, base, plain):
    """Nearly every other first token is forbidden, so the model would rather say nothing."""
    vocabulary, speech = WhisperTokenizer(base, multilingual=True), lines(9, 10)
    likely = [*range(4000), *vocabulary.encode("Thank thank THANK Thanks")]
    decodings = (
        {"suppress_tokens": likely, "suppress_blank": value, "beam_size": 1} for value in (True, False)
    )
    forced, free = (
        local_server.transcribe(speech, decoding=d, timestamps="none", language="en") for d in decodings
    )
    assert forced.segments and forced.segments != free.segments


def test_max_initial_timestamp_bounds_the_first_timestamp(local_server, monkeypatch):
    # A window starts just before its speech, which leaves no room to see the bound.
    monkeypatch.setattr("stenopool_worker.audio.windows.PADDING", 4 * 16_000)
    speech = media.silence(4) + A
    early, free = (local_server.transcribe(speech, decoding={"max_initial_timestamp": s}) for s in (0, 10))
    assert matches_text(free, A.text) and early.segments[0].avg_logprob != free.segments[0].avg_logprob


def test_an_english_only_model_works_and_refuses_what_its_name_does_not_show(tiny_en, tmp_path):
    engine = load_engine(Settings(), "tiny.en")
    with LocalServer(tmp_path, engine) as local_server:
        assert matches_text(local_server.transcribe(A), A.text)
        for options in ({"language": "de"}, {"task": "translate"}, {"multilingual": True}):
            assert local_server.ended(local_server.submit(A, **options)).error.code == "unsupported_option"
