"""This module finds the tones of a telephone's keypad (DTMF), from which anyone can read what was typed.

A key sounds one steady tone of a low group and one of a high group. A vowel or a chord can have two such
partials as well, but it has others beside them, and its pitch is not held so exactly.
"""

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
_BAND = (_HERTZ >= 100) & (_HERTZ <= 4000)
_LOBE_HERTZ = 55

_QUIETEST = 1e-9  # This mean square is under one step of 16-bit audio.
_ROUGH_SHARE = 0.03
_TOLERANCE = 0.021  # The standard lets a tone be 1.5% off, and the transform's steps add to that.
_MAX_TWIST_DB = 13
# A tone is clear if the weaker of its partials stands this far above any third one. A fainter tone, as in
# noise or under speech, counts only near a clear one or in a row of its like.
_CLEAR_DB, _FAINT_DB, _MASKED_DB = 22, 8, -3
_CLEAR_SHARE, _FAINT_SHARE = 0.9, 0.3
_FEWEST_FAINT_KEYS = 4
_NEAR_SECONDS = 2.0


class _Tone(NamedTuple):
    start: float
    end: float
    lead_db: float  # How far the weaker partial stands above any third one.
    share: float  # The two partials' share of the power.


def find_keypad_spans(chunks: Iterable[Audio], first_sample: int = 0) -> list[RedactedSpan]:
    """Return a span for each run of keys. A chunk has a row for each channel."""
    runs: list[list[_Tone]] = []
    for tone in sorted(_tones(chunks, first_sample)):
        if runs and tone.start - runs[-1][-1].end <= _NEAR_SECONDS:
            runs[-1].append(tone)
        else:
            runs.append([tone])
    times = [(round(run[0].start, 3), round(max(t.end for t in run), 3)) for run in runs if _is_typing(run)]
    return [
        RedactedSpan(start, end, "keypad", max(start - MARGIN_SECONDS, 0), end + MARGIN_SECONDS)
        for start, end in times
    ]


def _is_typing(run: list[_Tone]) -> bool:
    faint = sum(tone.lead_db >= _FAINT_DB and tone.share >= _FAINT_SHARE for tone in run)
    return faint >= _FEWEST_FAINT_KEYS or any(t.lead_db >= _CLEAR_DB and t.share >= _CLEAR_SHARE for t in run)


def _tones(chunks: Iterable[Audio], first_sample: int) -> Iterator[_Tone]:
    for first, audio in _batches(chunks, first_sample):
        for channel in audio:
            frames = sliding_window_view(channel, _FRAME)[::_HOP]
            numbers = np.flatnonzero(_may_be_key(frames))
            is_key, lead_db, share = _measured(frames[numbers])
            numbers, lead_db, share = numbers[is_key], lead_db[is_key], share[is_key]
            for own in np.split(np.arange(len(numbers)), np.flatnonzero(np.diff(numbers) > 2) + 1):
                if len(own):
                    start, last = (float(first + numbers[end] * _HOP) / SAMPLE_RATE for end in own[[0, -1]])
                    best = own[lead_db[own].argmax()]
                    yield _Tone(start, last + _FRAME / SAMPLE_RATE, float(lead_db[best]), float(share[best]))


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


def _measured(frames: Audio) -> tuple[NDArray[np.bool_], Audio, Audio]:
    """Return for each frame whether it has a key's two partials, their lead in dB, and their share."""
    power, hertz = np.square(np.abs(np.fft.rfft(frames * _WINDOW, _TRANSFORM)))[:, _BAND], _HERTZ[_BAND]
    is_key, lobes, peaks = np.ones(len(frames), bool), np.zeros(power.shape, bool), []
    for group in (_ROWS, _COLUMNS):
        inside = (hertz > group[0] - _LOBE_HERTZ) & (hertz < group[-1] + _LOBE_HERTZ)
        found = hertz[inside][power[:, inside].argmax(axis=1)]
        is_key &= np.abs(found[:, None] / group - 1).min(axis=1) <= _TOLERANCE
        lobes |= np.abs(hertz - found[:, None]) <= _LOBE_HERTZ
        peaks.append(10 * np.log10(power[:, inside].max(axis=1)))
    lead_db = np.minimum(*peaks) - 10 * np.log10(np.where(lobes, 0, power).max(axis=1))
    is_key &= (np.abs(peaks[0] - peaks[1]) <= _MAX_TWIST_DB) & (lead_db >= _MASKED_DB)
    return is_key, lead_db, (power * lobes).sum(axis=1) / power.sum(axis=1)
