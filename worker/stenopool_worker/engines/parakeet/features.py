"""This module computes the log-mel features that Parakeet was trained on."""

import numpy as np
from faster_whisper.feature_extractor import FeatureExtractor
from numpy.typing import NDArray

from stenopool.pipeline.window import SAMPLE_RATE
from stenopool_worker.audio.samples import Audio
from stenopool_worker.engines.spectrogram import FRAME_LENGTH, HOP, MelSpectrogram

PRE_EMPHASIS, LEAST_POWER, LEAST_DEVIATION = 0.97, 2**-24, 1e-5
FEWEST_FRAMES = 2  # A standard deviation needs this many.
TAPER = np.hanning(FRAME_LENGTH)


def mel_filters(bins: int) -> NDArray[np.floating]:
    return np.asarray(FeatureExtractor.get_mel_filters(SAMPLE_RATE, 512, bins))


class MelFeatures:
    def __init__(self, bins: int) -> None:
        self._spectrogram = MelSpectrogram(TAPER, mel_filters(bins))

    def __call__(self, audio: Audio) -> NDArray[np.float32]:
        """Return an array shaped (frames, bins), in which each bin is standardised over the window."""
        audio = np.pad(audio, (0, max(FEWEST_FRAMES * HOP - len(audio), 0)))
        emphasised = np.concatenate([audio[:1], audio[1:] - PRE_EMPHASIS * audio[:-1]])
        power = self._spectrogram(np.pad(emphasised, FRAME_LENGTH // 2))
        mel = np.log(power[:, : len(audio) // HOP] + LEAST_POWER)
        mel -= mel.mean(axis=1, keepdims=True)
        mel /= np.sqrt(np.einsum("bf,bf->b", mel, mel)[:, None] / (mel.shape[1] - 1)) + LEAST_DEVIATION
        return np.ascontiguousarray(mel.T)
