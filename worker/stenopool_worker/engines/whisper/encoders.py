"""An encoder turns windows into the decoder's input. This module has the two that run on a CPU."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import ctranslate2
import numpy as np
from numpy.typing import NDArray

from stenopool_worker.audio.samples import Audio
from stenopool_worker.engines.encoder_threads import run_each
from stenopool_worker.engines.onnx_session import open_session
from stenopool_worker.engines.whisper.derived_graphs import derived_graph
from stenopool_worker.engines.whisper.features import LogMelFeatures
from stenopool_worker.stages import timed

FRAME = 160  # The samples in a mel frame. The encoder gives one step for two frames.
GRAPH_FILE = "encoder.onnx"  # Releases share a cache, so a graph with other inputs needs another name.
# In a window's padding, only one step in `_THINNING` is computed, except near the sound and near the end.
_THINNING, _STEPS_AFTER_SOUND, _STEPS_AT_END = 8, 50, 12


class Encoder(Protocol):
    def __call__(self, windows: Sequence[Audio]) -> Sequence[Any]:
        """Return an encoding of each window, which only `stack` can read."""

    def stack(self, encodings: Sequence[Any], *, halved: bool, slices: int = 1) -> Any:
        """Return the encodings as one of CTranslate2's arrays, in which each may be cut into several rows."""


class _CpuEncoder:
    def __init__(self, mel_bins: int) -> None:
        self._log_mel = LogMelFeatures(mel_bins)

    def _features(self, audio: Audio) -> NDArray[np.float32]:
        features = np.empty(self._log_mel.shape, np.float32)
        with timed("features"):
            self._log_mel.write(audio, features)
        return features

    def stack(self, encodings: Sequence[NDArray[np.floating]], *, halved: bool, slices: int = 1) -> Any:
        rows = [(steps[::2] + steps[1::2]) / 2 for steps in encodings] if halved else encodings
        return ctranslate2.StorageView.from_array(
            np.stack(rows).reshape(len(rows) * slices, -1, rows[0].shape[1])
        )


class BuiltInEncoder(_CpuEncoder):
    """CTranslate2's own encoder serves a model that came without an ONNX graph."""

    def __init__(self, whisper: Any) -> None:
        super().__init__(whisper.n_mels)
        self._whisper = whisper

    def __call__(self, windows: Sequence[Audio]) -> list[NDArray[np.floating]]:
        features = ctranslate2.StorageView.from_array(np.stack(list(map(self._features, windows))))
        return list(np.array(self._whisper.encode(features)))


class OnnxEncoder(_CpuEncoder):
    def __init__(self, folder: Path, whole_layers: int | None = None) -> None:
        """With `whole_layers`, the layers after so many attend to their keys in pairs."""
        path = folder / GRAPH_FILE
        graph = path if whole_layers is None else _pooled(path, whole_layers)
        self._session = open_session(graph, weights_folder=folder)
        super().__init__(mel_bins=self._session.get_inputs()[0].shape[1])

    def __call__(self, windows: Sequence[Audio]) -> list[NDArray[np.floating]]:
        inputs = ({"features": window[None]} | _thinned(window) for window in map(self._features, windows))
        return [encoding for (encoding,) in run_each(self._session, inputs)]


def _pooled(path: Path, whole_layers: int) -> bytes:
    def build() -> bytes:
        from stenopool_worker.engines.whisper.pooled_attention import pooled_graph  # onnx is slow to import.

        return pooled_graph(path, whole_layers)

    return derived_graph(path.with_suffix(f".pooled-after-{whole_layers}.onnx"), build)


def _thinned(window: NDArray[np.float32]) -> dict[str, NDArray[np.int64]]:
    """Choose the steps to compute. In Whisper's padding to 30 s, one step can stand in for its neighbours."""
    steps = np.arange(window.shape[1] // 2)
    sounding = np.flatnonzero((window != window[:, -1:]).any(axis=0)).max(initial=0) // 2
    padding = (steps > sounding + _STEPS_AFTER_SOUND) & (steps < len(steps) - _STEPS_AT_END)
    middles = steps // _THINNING * _THINNING + _THINNING // 2
    kept, stand_ins = np.unique(np.where(padding, middles, steps), return_inverse=True)
    return {"kept": kept, "stand_ins": stand_ins}
