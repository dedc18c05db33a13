"""This module computes mel spectrograms on a CPU."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Floats = NDArray[np.float32]

HOP, FRAME_LENGTH = 160, 400  # Every model here takes frames of 25 ms, 10 ms apart.

_INNER = 16  # The size of the inner transform. It divides the hop, the frame's length and every FFT size.
_FRAMES_AT_ONCE = 256  # This many frames fit in a core's cache.


class MelSpectrogram:
    """The spectrogram uses a Cooley-Tukey Fourier transform, in two stages of small matrix products.

    That is about twice as fast as NumPy's FFT, and its few large calls seldom have to wait for the GIL.
    """

    def __init__(self, taper: NDArray[np.floating], filters: NDArray[np.floating]) -> None:
        """`taper` is the window function, and `filters` is shaped (bands, frequencies)."""
        size = 2 * (filters.shape[1] - 1)
        outer, inner = size // _INNER, np.arange(_INNER)
        # Sample `16a + b` and frequency `k + outer * j` meet in two stages. A real signal needs half the k.
        k = np.arange(outer // 2 + 1)
        first = np.exp(-2j * np.pi * np.outer(k, np.arange(FRAME_LENGTH // _INNER)) / outer)
        first = first * taper.reshape(-1, _INNER).T[:, None]
        self._first = np.stack([first.real, first.imag], axis=2).reshape(_INNER, 2 * len(k), -1).astype("f")
        frequencies = k[:, None] + outer * inner
        second = np.exp(-2j * np.pi * frequencies[..., None] * inner / size)
        self._second = np.block([[second.real, -second.imag], [second.imag, second.real]]).astype("f")
        bins, places = np.unique(np.minimum(frequencies, size - frequencies), return_index=True)
        self._filters = np.zeros((len(filters), frequencies.size), np.float32)
        self._filters[:, places] = filters[:, bins]

    def __call__(self, audio: Floats) -> Floats:
        """Return the power of each whole frame in each band, shaped (bands, frames)."""
        count = max((len(audio) - FRAME_LENGTH) // HOP + 1, 0)
        power = np.empty((len(self._filters), count), np.float32)
        for first in range(0, count, _FRAMES_AT_ONCE):
            part = audio[first * HOP : (first + _FRAMES_AT_ONCE - 1) * HOP + FRAME_LENGTH]
            frames = np.ascontiguousarray(sliding_window_view(part, FRAME_LENGTH)[::HOP].T)
            length = frames.shape[1]
            halfway = np.empty((self._first.shape[1], _INNER, length), np.float32)
            by_phase = frames.reshape(-1, _INNER, length).swapaxes(0, 1)
            np.matmul(self._first, by_phase, out=halfway.swapaxes(0, 1))
            spectrum = self._second @ halfway.reshape(-1, 2 * _INNER, length)
            spectrum = spectrum.reshape(-1, 2, _INNER * length)
            squares = np.einsum("kcn,kcn->kn", spectrum, spectrum).reshape(-1, length)
            np.matmul(self._filters, squares, out=power[:, first : first + length])
        return power
