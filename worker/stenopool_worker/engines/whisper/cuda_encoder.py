"""This module encodes windows on a GPU, and leaves their encodings there for the decoder."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from math import prod
from types import SimpleNamespace
from typing import Any

import ctranslate2
import numpy as np

from stenopool_worker.audio.samples import Audio
from stenopool_worker.engines.cuda import runtimes
from stenopool_worker.engines.cuda.driver import Card, DeviceBuffer
from stenopool_worker.engines.device import usable_cores
from stenopool_worker.engines.spectrogram import Floats
from stenopool_worker.engines.whisper.features import LogMelFeatures
from stenopool_worker.stages import timed


@dataclass(frozen=True)
class ResidentEncoding:
    """A resident encoding is one window's row in a batch of encodings, and keeps that batch on the GPU."""

    encodings: Any
    row: int


class CudaEncoder:
    def __init__(self, whisper: Any, card: Card) -> None:
        self._whisper, self._features = whisper, _features_for(card, whisper.n_mels)

    def __call__(self, windows: Sequence[Audio]) -> list[ResidentEncoding]:
        with timed("features"):
            features = self._features(windows)
        encodings = self._whisper.encode(ctranslate2.StorageView.from_array(features), to_cpu=False)
        return [ResidentEncoding(encodings, row) for row in range(len(windows))]

    def stack(self, encodings: Sequence[ResidentEncoding], *, halved: bool, slices: int = 1) -> Any:
        """Return the rows as one array on the GPU. `halved` is ignored, as averaging needs the CPU."""
        first = encodings[0].encodings
        interface = "__cuda_array_interface__" if first.device == "cuda" else "__array_interface__"
        layout = getattr(first, interface)
        row_shape = layout["shape"][1:]
        size = prod(row_shape) * np.dtype(layout["typestr"]).itemsize
        addresses = [getattr(e.encodings, interface)["data"][0] + e.row * size for e in encodings]
        start = addresses[0]
        view = SimpleNamespace(owner=first)  # A view keeps the memory alive while it is in use.
        if any(e.encodings is not first or e.row != encodings[0].row + n for n, e in enumerate(encodings)):
            buffer = DeviceBuffer(addresses, size)
            start, view = buffer.address, SimpleNamespace(owner=buffer)
        shape = len(encodings) * slices, row_shape[0] // slices, row_shape[1]
        setattr(view, interface, layout | {"shape": shape, "data": (start, False)})
        return ctranslate2.StorageView.from_array(view)


def _features_for(card: Card, bins: int) -> Callable[[Sequence[Audio]], Any]:
    """Compute the features on the card if ONNX Runtime can use it, and otherwise on all the host's cores."""
    from stenopool_worker.engines.whisper.card_features import CardFeatures  # onnx is slow to import.

    try:
        runtimes.prepare_onnx_runtime(card)
        return CardFeatures(bins)
    except runtimes.GpuUnusable:
        return partial(_features_on_host, LogMelFeatures(bins))


def _features_on_host(log_mel: LogMelFeatures, windows: Sequence[Audio]) -> Floats:
    features = np.empty((len(windows), *log_mel.shape), np.float32)
    with ThreadPoolExecutor(usable_cores(), "features") as threads:  # NumPy releases the GIL.
        list(threads.map(log_mel.write, windows, features))
    return features
