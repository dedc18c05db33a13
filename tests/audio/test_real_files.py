"""The real recordings of ../shared/audio, each against the result that its README gives."""

from itertools import accumulate

import budoux
import pytest

from rig.local_server import codes, matches_text
from stenopool.formats import Style
from stenopool.formats.cues import cues
from stenopool.formats.stream import TranscriptStream


@pytest.fixture
def odd(shared):
    return shared / "audio" / "odd"


def text(odd, *names):
    return " ".join((odd / f"{name}.txt").read_text("utf-8") for name in names)


@pytest.mark.parametrize(
    ("name", "texts", "seconds", "warnings"),
    [
        ("clean.mp3", "a", 13.1, []),
        ("phone-8k-mulaw.wav", "a", 13.1, []),
        ("browser-no-duration.webm", "a", 13.1, []),
        ("centre-only-5.1.ac3", "a", 13.1, []),
        ("index-at-end.m4a", "c", 43.7, []),
        ("phase-inverted.flac", "a", 13.1, ["phase_inverted"]),
        ("default-is-second-track.mka", "a", 13.1, []),
        ("joined.mp3", "ab", 25.1, []),
        ("format-change.aac", "ab", 25.1, []),
        ("quiet-middle.flac", "bab", 37.1, []),
        ("no-pauses.mp3", ["no-pauses"], 56.9, []),
        ("two-channel-call.flac", "ab", 26, []),
    ],
)
def test_the_whole_text_is_read(local_server, odd, name, texts, seconds, warnings):
    transcript = local_server.transcribe(odd / name)
    assert matches_text(transcript, text(odd, *texts), wer=15) and codes(transcript) == warnings
    assert transcript.duration == pytest.approx(seconds, abs=0.3)


def test_damaged_and_cut_files_say_where(local_server, odd):
    damaged, cut = (local_server.transcribe(odd / name) for name in ("damaged-middle.mp3", "cut-short.m4a"))
    assert matches_text(damaged, text(odd, "c"))
    assert [(w.code, round(w.start)) for w in damaged.warnings] == [("damaged_audio", 11)]
    assert matches_text(
        cut, text(odd, "c").splitlines()[0] + " Brownie was in a great hurry for Saturday to arrive"
    )
    assert "43.7 s" in cut.warnings[0].message


def test_times_are_on_the_medias_clock(local_server, odd):
    assert local_server.transcribe(odd / "audio-starts-late.mkv").segments[0].start == pytest.approx(
        5.2, abs=0.3
    )
    gap = local_server.transcribe(odd / "long-gap.flac")
    assert matches_text(gap, text(odd, "a", "b"), 15) and all(
        s.end < 13.1 or s.start > 53 for s in gap.segments
    )
    assert (
        29 < local_server.transcribe(odd / "ends-10ms-into-window.flac").segments[-1].words[-1].end <= 30.01
    )


def test_a_calls_channels_are_kept_apart(local_server, odd):
    segments = local_server.transcribe(odd / "two-channel-call.flac", channels="separate").segments
    for channel, name in enumerate("ab"):
        assert matches_text(" ".join(s.text for s in segments if s.channel == channel), text(odd, name), 25)
    assert next(s.start for s in segments if s.channel == 1) == pytest.approx(14.2, abs=0.3)


def test_german_is_found_after_music_and_between_english(local_server, odd):
    german = text(odd, "../languages/de-4")
    after = local_server.transcribe(odd / "music-then-german.mp3")
    assert matches_text(after, german, 35, "de") and after.language == "de" and after.segments[0].start > 35
    assert after.text.startswith("Die Höhle")
    segments = local_server.transcribe(odd / "english-german-english.mp3", multilingual=True).segments
    for language, reference in {"en": text(odd, "a", "b"), "de": german}.items():
        assert matches_text(
            " ".join(s.text for s in segments if s.language == language), reference, 35, language
        )


@pytest.mark.parametrize(
    "name", ["silence.flac", "header-only.wav", *(f"../nonspeech/{n}.ogg" for n in ("fire", "music", "wind"))]
)
def test_no_speech_gives_no_text(local_server, odd, name):
    transcript = local_server.transcribe(odd / name)
    assert (transcript.segments, transcript.language) == ([], None)
    assert codes(transcript) == (["no_words"] if "nonspeech" in name else [])


@pytest.mark.parametrize(
    "name", ["zero-bytes.wav", "error-page.mp3", "cut-before-index.m4a", "playlist.mp3", "no-audio-track.mp4"]
)
def test_what_is_no_audio_fails_once(local_server, odd, name):
    job = local_server.ended(local_server.submit(odd / name))
    assert job.error.code == ("no_audio_track" if "track" in name else "unreadable_media")
    assert len(local_server.ledger.job_queries.attempts(job.id, 10)) == 1


def test_japanese_cues_break_between_words(local_server, odd):
    transcript = local_server.transcribe(odd / "../languages/ja-0.ogg")
    lines = [line for cue in cues(TranscriptStream.of(transcript), Style().layout) for line in cue.lines]
    words = budoux.load_default_japanese_parser().parse(transcript.text)
    ends = [set(accumulate(len("".join(part.split())) for part in parts)) for parts in (lines, words)]
    assert len(lines) > 1 and ends[0] <= ends[1], lines
