"""This module has two versions of the encoder, which turns mel features into the decoder's input."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import ctranslate2
import numpy as np
from numpy.typing import NDArray

from stenopool_worker.engines.onnx_session import open_session

GRAPH_FILE = "encoder.onnx"  # A graph with other inputs needs another name, as caches outlive releases.
# Of a window's padding, one step in so many is computed, and all of those at its two edges.
_THINNING, _STEPS_AFTER_SOUND, _STEPS_AT_END = 8, 50, 12


class Encoder(Protocol):
    def __call__(self, features: Sequence[NDArray[np.float32]]) -> list[NDArray[np.floating]]: ...


class BuiltInEncoder:
    """This is CTranslate2's own encoder. It serves a GPU, and a model that came without an ONNX graph."""

    def __init__(self, whisper: Any) -> None:
        self._whisper = whisper

    def __call__(self, features: Sequence[NDArray[np.float32]]) -> list[NDArray[np.floating]]:
        batch = ctranslate2.StorageView.from_array(np.stack(features))
        return list(np.array(self._whisper.encode(batch, to_cpu=True)))


class OnnxEncoder:
    def __init__(self, folder: Path) -> None:
        self._session = open_session(folder / GRAPH_FILE)

    def __call__(self, features: Sequence[NDArray[np.float32]]) -> list[NDArray[np.floating]]:
        # One at a time, so that a window's numbers do not depend on its batch.
        inputs = ({"features": window[None]} | _thinned(window) for window in features)
        return [self._session.run(None, given)[0][0] for given in inputs]


def _thinned(window: NDArray[np.float32]) -> dict[str, NDArray[np.int64]]:
    """Choose the steps to compute.

    Whisper needs its padding to 30 s, but there one step can stand in for its neighbours.
    """
    steps = np.arange(window.shape[1] // 2)
    sounding = np.flatnonzero((window != window[:, -1:]).any(axis=0)).max(initial=0) // 2
    padding = (steps > sounding + _STEPS_AFTER_SOUND) & (steps < len(steps) - _STEPS_AT_END)
    middles = steps // _THINNING * _THINNING + _THINNING // 2
    kept, stand_ins = np.unique(np.where(padding, middles, steps), return_inverse=True)
    return {"kept": kept, "stand_ins": stand_ins}
