"""The tones of a keypad are found however the line treats them, and speech and music are not."""

import numpy as np
import pytest

from rig import keypad, media
from stenopool.pipeline.window import SAMPLE_RATE, samples
from stenopool_worker.redaction.keypad import find_keypad_spans

KEYS = "123A456B789C*0#D"


def spans_in(*channels, chunk=4000):
    audio = np.stack(channels)
    return find_keypad_spans(audio[:, first : first + chunk] for first in range(0, audio.shape[1], chunk))


def silenced(audio):
    copy = audio.copy()
    for span in spans_in(audio):
        copy[samples(span.silent_start) : samples(span.silent_end)] = 0
    return copy


@pytest.mark.parametrize("seconds", [0.04, 0.07, 0.2])
@pytest.mark.parametrize("noise", [0, 0.03, 0.1])
@pytest.mark.parametrize("detuned", [0, 0.012])
def test_no_key_can_be_decoded_once_its_span_is_silent(seconds, noise, detuned):
    tones = keypad.typed(KEYS, seconds, detuned=detuned)
    line = keypad.through_mu_law(tones + np.random.default_rng(1).normal(0, noise, len(tones)))
    (span,) = spans_in(line)
    assert span.start < 0.05 and span.end > len(tones) / SAMPLE_RATE - 0.2
    assert keypad.decoded_keys(silenced(line)) == ""


def test_a_single_quiet_key_is_found_on_any_channel():
    key = np.pad(keypad.typed("5", level=0.002), SAMPLE_RATE)
    (span,) = spans_in(np.zeros_like(key), key)
    assert (span.start, span.end) == pytest.approx((1, 1.1), abs=0.04)


def test_a_key_is_found_where_two_stretches_of_the_search_meet():
    key = np.pad(keypad.typed("5", seconds=0.04), samples(29.98))
    assert [round(span.start) for span in spans_in(key)] == [30]


def test_speech_is_not_taken_for_tones():
    assert spans_in(media.decoded(media.SAMPLE)) == []


@pytest.mark.parametrize("folder", ["calls", "nonspeech", "meetings"])
def test_real_speech_and_music_are_not_taken_for_tones(shared, folder):
    files = [
        file for file in (shared / "audio" / folder).iterdir() if file.suffix in (".ogg", ".flac", ".mp3")
    ]
    assert files and [span for file in files for span in spans_in(media.decoded(file))] == []
