"""This module types on a telephone's keypad, and reads the keys back with an independent decoder."""

import subprocess

import numpy as np

from rig.servers import program
from stenopool.pipeline.window import SAMPLE_RATE

LEVEL = 0.15  # This is the amplitude of each partial, and so the root mean square of a key.
_KEYS = "123A456B789C*0#D"
_ROWS, _COLUMNS = (697, 770, 852, 941), (1209, 1336, 1477, 1633)
_DECODER_RATE = 22050


def typed(keys, seconds=0.1, pause=0.15, level=LEVEL, detuned=0.0):
    """Return the tones of these keys. `detuned` is the share by which their frequencies are off."""
    times = np.arange(round(seconds * SAMPLE_RATE)) / SAMPLE_RATE * (1 + detuned)
    parts = []
    for key in keys:
        row, column = divmod(_KEYS.index(key), 4)
        tone = sum(np.sin(2 * np.pi * hertz * times) for hertz in (_ROWS[row], _COLUMNS[column]))
        parts += [level * tone, np.zeros(round(pause * SAMPLE_RATE))]
    return np.concatenate(parts).astype(np.float32)


def through_mu_law(audio):
    """Return the audio as a telephone line carries it, in 8 bits at 8 kHz."""
    narrow = _resampled(audio, len(audio) // 2).clip(-1, 1)
    coded = np.round(np.sign(narrow) * np.log1p(255 * np.abs(narrow)) / np.log(256) * 127) / 127
    return _resampled(np.sign(coded) * (256 ** np.abs(coded) - 1) / 255, len(audio)).astype(np.float32)


def decoded_keys(audio):
    """Return the keys that multimon-ng hears."""
    pcm = (_resampled(audio, len(audio) * _DECODER_RATE // SAMPLE_RATE).clip(-1, 1) * 32767).astype("<i2")
    command = [program("multimon-ng"), "-q", "-a", "DTMF", "-t", "raw", "-"]
    lines = subprocess.run(command, input=pcm.tobytes(), capture_output=True, check=True).stdout.decode()
    return "".join(line[-1] for line in lines.splitlines())


def _resampled(audio, length):
    return np.fft.irfft(np.fft.rfft(audio), length) * length / len(audio)
