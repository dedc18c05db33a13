"""This module finds the tones of a telephone's keypad (DTMF), from which anyone can read what was typed.

A key sounds one steady tone of a low group and one of a high group. A vowel or a chord can have two such
partials as well, but it has others beside them, and its pitch is not held so exactly.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from stenopool.pipeline.redactions import MARGIN_SECONDS, RedactedSpan
from stenopool.pipeline.window import SAMPLE_RATE, samples
from stenopool_worker.audio.samples import Audio

KINDS_WITH_TONES = frozenset({"keypad", "card", "account", "phone", "number"})

_ROWS, _COLUMNS = np.array([697, 770, 852, 941]), np.array([1209, 1336, 1477, 1633])  # In Hz.
_FRAME, _HOP = samples(0.04), samples(0.01)  # The shortest key lasts one frame.
_BATCH = samples(30)
_WINDOW = np.hanning(_FRAME).astype(np.float32)
_PHASES = 2 * np.pi / SAMPLE_RATE * np.outer(np.arange(_FRAME), [*_ROWS, *_COLUMNS])
_FILTERS = (np.hstack([np.cos(_PHASES), np.sin(_PHASES)]) * _WINDOW[:, None]).astype(np.float32)
_TRANSFORM = 2048
_HERTZ = np.fft.rfftfreq(_TRANSFORM, 1 / SAMPLE_RATE)
_BAND = (_HERTZ >= 250) & (_HERTZ <= 4000)
_LOBE_HERTZ = 55

_QUIETEST = 1e-9  # This mean square is under one step of 16-bit audio.
_ROUGH_SHARE = 0.03
_TOLERANCE = 0.021  # The standard lets a tone be 1.5% off, and the transform's steps add to that.
_MASKED_TOLERANCE = 0.006  # A tone that speech masks is told from that speech by its exact pitch.
_MAX_TWIST_DB = 13
# A tone's lead is how far its weaker partial stands above any third one. In speech it is seldom over 10 dB.
# A tone is clear with more, or with less if the rest is even noise. Any other counts near a clear one.
_CLEAR_DB, _FAINT_DB, _MASKED_DB = 14, 7, -3
_FAINT_SHARE = 0.25
_NOISE_CREST_DB = 11  # The peak of noise stands no further above its mean, and that of a voice does.
_NEAR_SECONDS = 1.5


class _Tone(NamedTuple):
    start: float
    end: float
    is_clear: bool


def find_keypad_spans(chunks: Iterable[Audio], first_sample: int = 0) -> list[RedactedSpan]:
    """Return a span for each run of keys. A chunk has a row for each channel."""
    tones, times = sorted(_tones(chunks, first_sample)), list[tuple[float, float]]()
    clear = [tone.start for tone in tones if tone.is_clear]
    for start, end, _ in tones:
        if bisect_left(clear, start - _NEAR_SECONDS) < bisect_left(clear, start + _NEAR_SECONDS):
            is_same_run = times and start - times[-1][1] <= _NEAR_SECONDS
            times.append((times.pop()[0] if is_same_run else round(start, 3), round(end, 3)))
    return [
        RedactedSpan(start, end, "keypad", max(start - MARGIN_SECONDS, 0), end + MARGIN_SECONDS)
        for start, end in times
    ]


def _tones(chunks: Iterable[Audio], first_sample: int) -> Iterator[_Tone]:
    for first, audio in _batches(chunks, first_sample):
        for channel in audio:
            frames = sliding_window_view(channel, _FRAME)[::_HOP]
            numbers = np.flatnonzero(_may_be_key(frames))
            is_key, is_clear = _judged(frames[numbers])
            # A voice can pass for a key in one frame, but even the shortest key lasts for two.
            is_clear &= np.isin(numbers + 1, numbers[is_clear])
            for number, clear in zip(numbers[is_key].tolist(), is_clear[is_key].tolist(), strict=True):
                start = (first + number * _HOP) / SAMPLE_RATE
                yield _Tone(start, start + _FRAME / SAMPLE_RATE, clear)


def _batches(chunks: Iterable[Audio], first: int) -> Iterator[tuple[int, Audio]]:
    """Yield stretches that overlap by a frame, each with its first sample."""
    waiting: list[Audio] = []
    length = 0
    for chunk in chunks:
        waiting.append(chunk)
        if (length := length + chunk.shape[1]) >= _BATCH:
            yield first, (audio := np.concatenate(waiting, axis=1))
            waiting, first, length = [audio[:, -_FRAME:]], first + length - _FRAME, _FRAME
    if waiting:
        yield first, np.pad(np.concatenate(waiting, axis=1), ((0, 0), (0, _FRAME)))


def _may_be_key(frames: Audio) -> NDArray[np.bool_]:
    """Rule out most frames cheaply, by their power at the eight frequencies."""
    frames = np.ascontiguousarray(frames)
    power = np.square(frames @ _FILTERS).reshape(-1, 2, 2, len(_ROWS)).sum(axis=1).max(axis=2)
    total = np.square(frames) @ np.square(_WINDOW)
    shares = 2 * power / _WINDOW.sum() ** 2 * np.square(_WINDOW).sum() / (total[:, None] + _QUIETEST * _FRAME)
    return np.asarray((shares.min(axis=1) > _ROUGH_SHARE / 6) & (shares.sum(axis=1) > _ROUGH_SHARE))


def _judged(frames: Audio) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Return for each frame whether it has a key's two partials, and whether they are clearly a key's."""
    power, hertz = np.square(np.abs(np.fft.rfft(frames * _WINDOW, _TRANSFORM)))[:, _BAND], _HERTZ[_BAND]
    lobes, peaks, errors = np.zeros(power.shape, bool), [], []
    for group in (_ROWS, _COLUMNS):
        inside = (hertz > group[0] - _LOBE_HERTZ) & (hertz < group[-1] + _LOBE_HERTZ)
        found = hertz[inside][power[:, inside].argmax(axis=1)]
        errors.append(np.abs(found[:, None] / group - 1).min(axis=1))
        lobes |= np.abs(hertz - found[:, None]) <= _LOBE_HERTZ
        peaks.append(10 * np.log10(power[:, inside].max(axis=1)))
    rest = np.where(lobes, 0, power)
    lead_db = np.minimum(*peaks) - 10 * np.log10(rest.max(axis=1))
    is_noise = 10 * np.log10(rest.max(axis=1) / rest.mean(axis=1)) <= _NOISE_CREST_DB
    stands_out = (lead_db >= _FAINT_DB) & (1 - rest.sum(axis=1) / power.sum(axis=1) >= _FAINT_SHARE)
    error, is_balanced = np.maximum(*errors), np.abs(peaks[0] - peaks[1]) <= _MAX_TWIST_DB
    is_clear = is_balanced & (error <= _TOLERANCE) & ((lead_db >= _CLEAR_DB) | (is_noise & stands_out))
    is_masked = is_balanced & (error <= _MASKED_TOLERANCE) & (lead_db >= _MASKED_DB)
    return is_clear | is_masked, is_clear
