"""With separate channels, each sentence comes once, on its loudest channel, and crosstalk keeps both."""

import numpy as np
import pytest
import srt

from rig import media
from rig.local_server import matches_text
from rig.media import Speech, lines, silence, write
from stenopool.formats import FORMATS, Style
from stenopool.formats.cue_timing import LAG_SECONDS
from stenopool.pipeline.window import samples
from stenopool_worker.audio.bleed import without_bleed
from stenopool_worker.audio.speech import find_speech

S, T = lines(0, 2), lines(2, 4)
LEFT, RIGHT = S + silence(T.seconds), silence(S.seconds) + T


def through_room(speech, echo_seconds):
    """Return the speech as a microphone three metres away hears it, with as much echo as direct sound."""
    length = samples(echo_seconds)
    echo = np.random.default_rng(0).normal(size=length) * np.exp(-7 * np.arange(length) / length)
    response = np.concatenate([np.zeros(samples(0.009)), [1], echo / np.linalg.norm(echo)]) / 2
    size = len(speech.audio) + len(response)
    heard = np.fft.irfft(np.fft.rfft(speech.audio, size) * np.fft.rfft(response, size), size)
    return Speech(heard[: len(speech.audio)].astype(np.float32))


def bleeding(left, right, share):
    return left.mixed_with(right.scaled(share)), right.mixed_with(left.scaled(share))


def texts(transcript):
    return [" ".join(s.text for s in transcript.segments if s.channel == channel) for channel in (0, 1)]


@pytest.mark.parametrize(
    ("name", "channels", "rate"),
    [
        ("faint.flac", bleeding(LEFT, RIGHT, 0.01), 16_000),
        ("strong.flac", bleeding(LEFT, RIGHT, 0.1), 16_000),
        ("lossy.m4a", bleeding(LEFT, RIGHT, 0.3), 44_100),
        (
            "room.wav",
            [
                LEFT.mixed_with(through_room(RIGHT, 0.3).scaled(0.2)),
                RIGHT.mixed_with(through_room(LEFT, 0.3).scaled(0.2)),
            ],
            16_000,
        ),
        (
            "noisy.wav",
            [
                c.mixed_with(media.noise(25, 0.001).between(n, 23 + n))
                for n, c in enumerate(bleeding(LEFT, RIGHT, 0.05))
            ],
            8000,
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bleed_is_transcribed_only_on_its_loudest_channel(local_server, tmp_path, name, channels, rate):
    transcript = local_server.transcribe(write(tmp_path / name, *channels, rate=rate), channels="separate")
    assert all(matches_text(heard, said.text) for heard, said in zip(texts(transcript), (S, T), strict=True))


@pytest.mark.parametrize(("name", "right_gain"), [("a.flac", 1), ("a.mp3", 1), ("a.wav", -1.05)])
def test_dual_mono_is_transcribed_once(local_server, tmp_path, name, right_gain):
    path = write(tmp_path / name, S, S.scaled(right_gain))
    left, right = texts(local_server.transcribe(path, channels="separate"))
    assert matches_text(left, S.text) and right == ""


@pytest.mark.parametrize(("right_gain", "share"), [(1, 0), (1, 0.1), (0.05, 0), (0.3, 0.03)])
def test_crosstalk_keeps_both_voices(local_server, tmp_path, right_gain, share):
    path = write(tmp_path / "a.flac", *bleeding(S, silence(1) + T.scaled(right_gain), share))
    heard = texts(local_server.transcribe(path, channels="separate"))
    assert matches_text(heard[0], S.text) and matches_text(heard[1], T.text)


def test_bleed_is_silenced_although_both_mostly_speak_at_once():
    channels = bleeding(S, silence(1) + T.scaled(0.3), 0.03)
    cleaned = without_bleed(np.stack([channel.audio for channel in channels]))
    assert find_speech(cleaned[1])[0][0] > samples(1)


def test_a_short_reply_under_bleed_is_kept():
    reply = silence(3) + T.between(0.3, 0.8).scaled(0.5)
    cleaned = without_bleed(np.stack([channel.audio for channel in bleeding(S, reply, 0.1)]))
    ((start, end),) = find_speech(cleaned[1])
    assert (start, end) == pytest.approx((samples(3), samples(3.5)), abs=samples(0.3))


def test_unrelated_channels_are_left_as_they_are():
    length = min(len(S.audio), len(T.audio))
    audio = np.stack([S.audio[:length], T.audio[:length] * 0.1, media.music(20).audio[:length]])
    assert np.array_equal(without_bleed(audio), audio)


def test_subtitles_of_crosstalk_are_on_time_and_say_who_speaks(local_server, tmp_path):
    transcript = local_server.transcribe(write(tmp_path / "a.flac", S, silence(1) + T), channels="separate")
    cues = list(srt.parse(FORMATS["srt"].render(transcript, Style())))
    for channel in (0, 1):
        label, words = (
            f"Channel {channel}: ",
            [w for s in transcript.segments if s.channel == channel for w in s.words],
        )
        shown = [
            (c, text) for c in cues if c.content.startswith(label) for text in c.content[len(label) :].split()
        ]
        assert [text for _, text in shown] == [word.word.strip() for word in words] != []
        for (cue, _), word in zip(shown, words, strict=True):
            start, end = (
                cue.start.total_seconds() - LAG_SECONDS,
                cue.end.total_seconds() + Style().layout.gap_seconds,
            )
            assert start - 0.01 <= word.start <= word.end <= end + 0.01
