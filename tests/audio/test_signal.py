"""An offset, a wrong scale, values that are no audio, and the phase of two channels."""

import numpy as np
import pytest

from rig import media
from rig.decoding import decode
from rig.local_server import codes, matches_text
from rig.media import Speech, lines, write
from stenopool.pipeline.window import SAMPLE_RATE, samples

S = lines(1, 2)
FLOATS = {"codec": "pcm_f32le"}

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def with_values(value, count=1, speech=S):
    audio = speech.audio.copy()
    audio[samples(0.1) : samples(0.1) + count] = value
    return Speech(audio, speech.text)


def drifting(speech):
    return Speech(speech.audio + np.linspace(-0.1, 0.2, len(speech.audio), dtype=np.float32), speech.text)


@pytest.mark.parametrize(
    ("name", "speech", "form"),
    [
        ("offset.wav", S.scaled(0.016, 0.07), {}),
        ("offset.flac", S.scaled(0.03, 0.03), {"rate": 44_100}),
        ("offset.mp3", S.scaled(0.03, -0.2), {}),
        ("drift.wav", drifting(S.scaled(0.016)), {}),
        ("16-bit-range.wav", S.scaled(32_767), FLOATS),
        ("24-bit-range.caf", S.scaled(2**23), FLOATS | {"rate": 48_000}),
        ("over.wav", S.scaled(30), {"codec": "pcm_f64le"}),
        ("spike.wav", with_values(1e30), FLOATS),
        ("resampled-spike.wav", with_values(1e30), FLOATS | {"rate": 44_100}),
        ("spike-in-quiet.wav", with_values(5000, speech=S.scaled(0.1)), FLOATS),
        ("nan.wav", with_values(np.nan, 50), FLOATS),
        ("infinite.wav", with_values(-np.inf), FLOATS | {"rate": 8000}),
        ("nearly-zero.wav", S.scaled(1 / 32_768 / 30), FLOATS),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_signal_gives_the_words_of_a_clean_one(local_server, tmp_path, name, speech, form):
    transcript = local_server.transcribe(write(tmp_path / name, speech, **form))
    assert matches_text(transcript, S.text, wer=6) and codes(transcript) == []


def test_a_clean_signal_is_left_as_it_is():
    assert np.array_equal(decode(media.SAMPLE).audio[0], media.decoded(media.SAMPLE))


def test_a_stretch_of_invalid_values_is_reported(tmp_path):
    decoded = decode(write(tmp_path / "nan.wav", with_values(np.nan, SAMPLE_RATE), **FLOATS))
    assert [(w.code, w.start, w.end) for w in decoded.warnings] == [("damaged_audio", 0.1, 1.1)]
    assert np.isfinite(decoded.audio).all()


def test_a_burst_of_huge_values_does_not_mute_what_follows(tmp_path):
    path = write(tmp_path / "burst.wav", media.noise(4, 1e8) + media.silence(4) + S, **FLOATS)
    assert np.allclose(decode(path).audio[0, -samples(5) :], S.audio[-samples(5) :], atol=0.01)


@pytest.mark.parametrize(("name", "rate"), [("a.wav", 44_100), ("a.flac", 48_000), ("a.wav", 22_050)])
def test_ordinary_stereo_is_not_taken_for_inverted(tmp_path, name, rate):
    time = np.arange(SAMPLE_RATE, dtype=np.float32) / SAMPLE_RATE
    # The two notes are unrelated, but in the last millisecond they are at opposite peaks.
    left, right = (Speech(0.3 * np.cos(2 * np.pi * pitch * time)) for pitch in (100, 60.5))
    assert decode(write(tmp_path / name, left, right, rate=rate)).codes == []


@pytest.mark.parametrize("gain", [1, 0.001])
def test_inverted_channels_are_noticed_at_any_level(tmp_path, gain):
    decoded = decode(write(tmp_path / "a.wav", S.scaled(gain), S.scaled(-gain), rate=44_100, **FLOATS))
    assert (decoded.find(S), decoded.codes) == (0, ["phase_inverted"])
