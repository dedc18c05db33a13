"""This module computes the log-mel features that Parakeet was trained on."""

import numpy as np
from faster_whisper.feature_extractor import FeatureExtractor
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from stenopool.pipeline.window import SAMPLE_RATE
from stenopool_worker.audio.samples import Audio
from stenopool_worker.engines.spectrogram import mel_power

HOP = 160
_FFT, _TAPER_LENGTH = 512, 400
_TAPER = np.pad(np.hanning(_TAPER_LENGTH), (_FFT - _TAPER_LENGTH) // 2).astype(np.float32)
_PRE_EMPHASIS = 0.97


class MelFeatures:
    def __init__(self, bins: int) -> None:
        self._filters = FeatureExtractor.get_mel_filters(SAMPLE_RATE, _FFT, bins).T.astype(np.float32)

    def __call__(self, audio: Audio) -> NDArray[np.float32]:
        """Return an array shaped (frames, bins), in which each bin is standardised over the window."""
        audio = np.pad(audio, (0, max(2 * HOP - len(audio), 0)))  # A deviation needs two frames.
        emphasised = np.concatenate([audio[:1], audio[1:] - _PRE_EMPHASIS * audio[:-1]])
        frames = sliding_window_view(np.pad(emphasised, _FFT // 2), _FFT)[::HOP][: len(audio) // HOP]
        mel = np.log(mel_power(frames, _TAPER, self._filters) + 2**-24)
        return np.asarray((mel - mel.mean(axis=0)) / (mel.std(axis=0, ddof=1) + 1e-5), np.float32)
