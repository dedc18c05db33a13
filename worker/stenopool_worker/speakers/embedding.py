"""This module computes speaker embeddings, with an ONNX model that takes Kaldi's filterbank features."""

from pathlib import Path

import numpy as np

from stenopool.pipeline.window import SAMPLE_RATE
from stenopool_worker.audio.samples import Audio
from stenopool_worker.engines.onnx_session import open_session
from stenopool_worker.engines.spectrogram import FRAME_LENGTH, Floats, MelSpectrogram

_BANDS, _FFT, _LOWEST_HERTZ = 80, 512, 20
_PRE_EMPHASIS = 0.97
_POVEY_POWER = 0.85


class Embedder:
    def __init__(self, model: Path) -> None:
        self._session = open_session(_without_final_relu(model), weights_folder=model.parent)
        self._input = self._session.get_inputs()[0].name
        self._spectrogram = MelSpectrogram(np.hanning(FRAME_LENGTH) ** _POVEY_POWER, _kaldi_filters())

    def features(self, audio: Audio) -> Floats:
        """Return the log-mel features, shaped (frames, bands). Frames are 10 ms apart."""
        emphasised = np.concatenate([audio[:1], audio[1:] - _PRE_EMPHASIS * audio[:-1]])
        return np.log(np.maximum(self._spectrogram(emphasised), np.finfo(np.float32).eps)).T

    def __call__(self, features: Floats) -> Floats:
        """Return the unit vector of these frames, which need not be contiguous."""
        centred = np.ascontiguousarray(features - features.mean(axis=0))
        return unit(self._session.run(None, {self._input: centred[None]})[0][0])


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9), np.float32)


def _without_final_relu(model: Path) -> bytes:
    """Return the graph with signed embeddings, for which the thresholds are set.

    Some exports of CAM++ end in a ReLU. That discards half of each embedding, and makes all voices alike.
    """
    import onnx  # It is slow to import.

    loaded = onnx.load(model, load_external_data=False)
    if (last := loaded.graph.node[-1]).op_type == "Relu":
        last.op_type = "Identity"
    return bytes(loaded.SerializeToString())


def _kaldi_filters() -> Floats:
    """Return triangles that are evenly spaced, and straight, on the mel scale."""
    mels = np.log1p(np.linspace(0, SAMPLE_RATE / 2, _FFT // 2 + 1) / 700)
    edges, width = np.linspace(np.log1p(_LOWEST_HERTZ / 700), mels[-1], _BANDS + 2, retstep=True)
    return np.asarray(np.maximum(1 - np.abs(mels - edges[1:-1, None]) / width, 0), np.float32)
