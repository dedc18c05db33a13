"""This module silences a channel wherever it only repeats a louder one.

A microphone also picks up the person at the next one, and some files hold the same sound on every channel.
Either would give each sentence twice. The path from one channel to another is estimated as a linear filter,
and a moment counts as bleed if that filter explains it. A second voice is not explained, so crosstalk stays.
"""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from stenopool_worker.audio.samples import Audio

_HOP = 1024
_FRAME = 2 * _HOP  # 128 ms covers the delay between microphones and a room's first echoes.
_TAPER = np.hanning(_FRAME).astype(np.float32)

# A channel must be louder by 1 dB to win over an earlier one, so equal channels do not take turns.
_TIE = 1.26
_FEWEST_FRAMES = 12  # A filter fitted to fewer frames would explain unrelated sound.
# Bleed is assumed only if the filter usually leaves less than this share of a frame unexplained.
_MAX_USUAL_RESIDUAL = 0.5
# A frame has its own voice if its unexplained share is several times the usual one, within these bounds.
_OWN_VOICE_FACTOR, _OWN_VOICE_SHARES = 3, (0.03, 0.6)


def without_bleed(audio: Audio) -> Audio:
    """Return the audio, shaped (channels, samples), with each sound only on its loudest channel."""
    if len(audio) < 2 or audio.shape[1] < _FEWEST_FRAMES * _HOP:
        return audio
    padded = np.pad(audio, ((0, 0), (_HOP, _HOP + -audio.shape[1] % _HOP)))
    frames = sliding_window_view(padded, _FRAME, axis=1)[:, ::_HOP]
    energies = np.einsum("cfs,cfs,s->cf", frames, frames, _TAPER**2)
    loudest = _loudest_channels(energies)
    cleaned = audio.copy()
    for channel in range(len(audio)):
        is_bleed = _find_bleed(frames, energies, loudest, channel)
        if is_bleed.any():
            gain = np.interp(np.arange(audio.shape[1]), np.arange(len(is_bleed)) * _HOP, ~is_bleed)
            cleaned[channel] *= gain.astype(np.float32)
    return cleaned


def _loudest_channels(energies: Audio) -> NDArray[np.intp]:
    nearby = np.stack([_around(own, 4).sum(axis=1) for own in energies])
    return np.asarray((nearby * _TIE >= nearby.max(axis=0)).argmax(axis=0))


def _find_bleed(frames: Audio, energies: Audio, loudest: NDArray[np.intp], channel: int) -> NDArray[np.bool_]:
    """Say for each frame whether this channel holds nothing but bleed and noise there."""
    own = energies[channel]
    noise = 2 * np.percentile(own, 10)
    residual, allowed = own.copy(), np.zeros_like(own)
    for source in set(loudest.tolist()) - {channel}:
        chosen = np.flatnonzero(loudest == source)
        is_sound = own[chosen] > 2 * noise
        if is_sound.sum() < _FEWEST_FRAMES:
            continue
        shares = _unexplained_shares(frames[source, chosen], frames[channel, chosen], is_sound)
        usual = _usual_share((shares[is_sound] - noise / 2 / own[chosen][is_sound]).clip(0))
        if usual < _MAX_USUAL_RESIDUAL:
            residual[chosen] *= shares
            explained = own[chosen] * (1 - shares).clip(0)
            allowed[chosen] = explained * np.clip(_OWN_VOICE_FACTOR * usual, *_OWN_VOICE_SHARES)
    # An echo outlasts its cause, and a word's edges are weak, so both decisions look at the neighbours.
    allowed = _around(allowed, 3).max(axis=1)
    has_own_voice = residual > allowed + noise
    return np.asarray((allowed > 0) & ~_around(has_own_voice, 2).any(axis=1))


def _usual_share(shares: Audio) -> float:
    """Return the share of a frame of bleed that the filter leaves unexplained.

    Where two people mostly speak at once, the median frame has both. The few that are all but fully explained
    then show the bleed.
    """
    median, among_best = float(np.median(shares)), float(np.sort(shares)[_FEWEST_FRAMES - 1])
    return among_best if median >= _MAX_USUAL_RESIDUAL and among_best < _OWN_VOICE_SHARES[0] else median


def _unexplained_shares(source: Audio, target: Audio, is_sound: NDArray[np.bool_]) -> Audio:
    """Fit a filter from the source's frames to the target's, and return each frame's unexplained share."""
    heard, spoken = np.fft.rfft(target * _TAPER), np.fft.rfft(source * _TAPER)
    power = np.square(np.abs(heard)).sum(axis=1) + 1e-30
    weights = is_sound / power  # Every frame counts alike, so loud crosstalk does not decide the filter.
    response = (weights @ (heard * spoken.conj())) / (weights @ np.square(np.abs(spoken)) + 1e-30)
    return np.asarray(np.square(np.abs(heard - response * spoken)).sum(axis=1) / power, np.float32)


def _around(values: NDArray[Any], reach: int) -> NDArray[Any]:
    """Return a row for each value, with the value and `reach` neighbours on either side."""
    return sliding_window_view(np.pad(values, reach), 2 * reach + 1)
