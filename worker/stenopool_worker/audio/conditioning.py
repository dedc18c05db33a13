"""This module corrects a track's signal once, before speech detection and the engine hear it.

The faults are NaN and infinite values, a wrong scale, a DC offset and a level near zero. Audio that
has none of these faults passes through unchanged.
"""

import numpy as np

from stenopool.pipeline.window import SAMPLE_RATE, samples
from stenopool_worker.audio.samples import Audio
from stenopool_worker.audio.timeline import Timeline

_LARGEST_SAMPLE = 2.0**32  # No integer format that was stored as floats reaches this.
_REPORTED_LOSS = samples(0.1)

_OVERSHOOT = 2.0  # Lossy codecs pass full scale by less than this.
_USUAL_LEVEL, _HIGHEST_LEVEL = 0.1, 0.5  # These are 90th percentiles of the samples' magnitudes.
# A pause keeps the divisor of the speech before it, up to this many times its own need.
_MAX_HELD_DIVISOR = 32

_OFFSET_FRAME = samples(0.1)
_SMALLEST_OFFSET = 2e-4

_QUIETEST_PEAK = 2e-4  # From this peak up, the later gain for quiet speech is enough.
_SILENT_PEAK = 1e-12


class Conditioner:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._position = samples(timeline.seconds)
        self._divisor = 1.0
        self._offsets: Audio | None = None  # Each channel's latest DC offset, once one is found.
        self._loudest = 0.0

    def correct(self, chunk: Audio) -> Audio:
        """Return a chunk, shaped (channels, samples), without its faults. Chunks must come in order."""
        if not np.abs(chunk).max() <= _OVERSHOOT:  # Negated so that NaN takes this branch too.
            chunk = self._rescaled(self._without_invalid_values(chunk))
        self._position += chunk.shape[1]
        return self._raised(self._without_offset(chunk))

    def _without_invalid_values(self, chunk: Audio) -> Audio:
        is_valid = np.abs(chunk) <= _LARGEST_SAMPLE
        lost = np.flatnonzero(~is_valid.all(axis=0))
        if len(lost) >= _REPORTED_LOSS:
            start, end = ((self._position + int(sample)) / SAMPLE_RATE for sample in lost[[0, -1]])
            self._timeline.warn("damaged_audio", "Values that are no audio were silenced.", start, end)
        return np.where(is_valid, chunk, np.float32(0))

    def _rescaled(self, chunk: Audio) -> Audio:
        """Scale a chunk down if it is too loud throughout, and clip it if only a few samples are."""
        level = float(np.percentile(np.abs(chunk[chunk != 0]), 90)) if chunk.any() else 0
        if level > _HIGHEST_LEVEL:
            needed = level / _USUAL_LEVEL
            self._divisor = min(max(self._divisor, needed), needed * _MAX_HELD_DIVISOR)
            chunk = chunk / np.float32(self._divisor)
        return np.clip(chunk, -1, 1)

    def _without_offset(self, chunk: Audio) -> Audio:
        count = chunk.shape[1] // _OFFSET_FRAME
        if not count:
            return chunk if self._offsets is None else chunk - self._offsets
        frames = chunk[:, : count * _OFFSET_FRAME].reshape(len(chunk), count, _OFFSET_FRAME)
        means = frames.mean(axis=2)
        if self._offsets is None and not _is_offset(frames, means):
            return chunk
        self._offsets = means[:, -1:]
        centres, positions = (np.arange(count) + 0.5) * _OFFSET_FRAME, np.arange(chunk.shape[1])
        return np.asarray(chunk - [np.interp(positions, centres, own) for own in means], np.float32)

    def _raised(self, chunk: Audio) -> Audio:
        """Raise a recording that has so far been too quiet even for 16 bits to hold its speech."""
        if self._loudest < _QUIETEST_PEAK:
            self._loudest = max(self._loudest, float(np.abs(chunk).max()))
        if _SILENT_PEAK < self._loudest < _QUIETEST_PEAK:
            return chunk * np.float32(_QUIETEST_PEAK / self._loudest)
        return chunk


def _is_offset(frames: Audio, means: Audio) -> bool:
    """Say whether a channel's mean rivals its sound in a quarter of the frames."""
    is_large = np.abs(means) > _SMALLEST_OFFSET
    if is_large.mean(axis=1).max() < 0.25:  # Most recordings skip the costlier test below.
        return False
    return bool((is_large & (np.abs(means) > frames.std(axis=2) / 2)).mean(axis=1).max() >= 0.25)
