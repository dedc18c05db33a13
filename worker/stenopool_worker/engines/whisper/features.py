"""This module computes the log-mel features that Whisper was trained on."""

import numpy as np
from faster_whisper.feature_extractor import FeatureExtractor

from stenopool.pipeline.window import SAMPLE_RATE, samples
from stenopool_worker.audio.samples import Audio
from stenopool_worker.engines.spectrogram import FRAME_LENGTH, HOP, Floats, MelSpectrogram

_FRAMES = samples(30) // HOP
_SILENCE, _DYNAMIC_RANGE = 1e-10, 1e-8
TAPER = np.hanning(FRAME_LENGTH + 1)[:-1]


def mel_filters(bins: int) -> Floats:
    return np.asarray(FeatureExtractor.get_mel_filters(SAMPLE_RATE, FRAME_LENGTH, bins))


class LogMelFeatures:
    def __init__(self, bins: int) -> None:
        self._spectrogram = MelSpectrogram(TAPER, mel_filters(bins))
        self.shape = bins, _FRAMES

    def write(self, audio: Audio, features: Floats) -> None:
        """Write the features of a padded window, and transform only the frames that hold audio."""
        padded = np.concatenate([audio, np.zeros(FRAME_LENGTH, np.float32)])
        power = self._spectrogram(np.concatenate([padded[FRAME_LENGTH // 2 : 0 : -1], padded]))[:, :_FRAMES]
        floor = max(float(power.max()) * _DYNAMIC_RANGE, _SILENCE)
        features[:, : power.shape[1]] = np.maximum(power, floor, out=power)
        features[:, power.shape[1] :] = floor
        np.log10(features, out=features)
        features /= 4
        features += 1
