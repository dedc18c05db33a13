"""This module computes the log-mel features that Parakeet was trained on."""

import numpy as np
from faster_whisper.feature_extractor import FeatureExtractor
from numpy.typing import NDArray

from stenopool.pipeline.window import SAMPLE_RATE
from stenopool_worker.audio.samples import Audio
from stenopool_worker.engines.spectrogram import FRAME_LENGTH, HOP, MelSpectrogram

_FFT = 512
_PRE_EMPHASIS = 0.97


class MelFeatures:
    def __init__(self, bins: int) -> None:
        filters = FeatureExtractor.get_mel_filters(SAMPLE_RATE, _FFT, bins)
        self._spectrogram = MelSpectrogram(np.hanning(FRAME_LENGTH), filters)

    def __call__(self, audio: Audio) -> NDArray[np.float32]:
        """Return an array shaped (frames, bins), in which each bin is standardised over the window."""
        audio = np.pad(audio, (0, max(2 * HOP - len(audio), 0)))  # A standard deviation needs two frames.
        emphasised = np.concatenate([audio[:1], audio[1:] - _PRE_EMPHASIS * audio[:-1]])
        power = self._spectrogram(np.pad(emphasised, FRAME_LENGTH // 2))
        mel = np.log(power[:, : len(audio) // HOP] + 2**-24)
        mel -= mel.mean(axis=1, keepdims=True)
        mel /= np.sqrt(np.einsum("bf,bf->b", mel, mel)[:, None] / (mel.shape[1] - 1)) + 1e-5
        return np.ascontiguousarray(mel.T)
