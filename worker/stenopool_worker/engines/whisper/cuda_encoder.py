"""This module encodes windows on a GPU, and leaves their encodings there for the decoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import ctranslate2
import numpy as np

from stenopool_worker.audio.samples import Audio
from stenopool_worker.engines.cuda.driver import DeviceBuffer
from stenopool_worker.engines.spectrogram import on_all_cores
from stenopool_worker.engines.whisper.features import LogMelFeatures


@dataclass(frozen=True)
class ResidentEncoding:
    """A resident encoding is one window's row in a batch of encodings, and keeps that batch on the GPU."""

    encodings: Any
    row: int


class CudaEncoder:
    def __init__(self, whisper: Any) -> None:
        self._whisper, self._features = whisper, LogMelFeatures(whisper.n_mels)

    def __call__(self, windows: Sequence[Audio]) -> list[ResidentEncoding]:
        features = np.empty((len(windows), *self._features.shape), np.float32)
        on_all_cores(lambda row: self._features.write(windows[row], features[row]), range(len(windows)))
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
        view = _ArrayView(first)
        if any(e.encodings is not first or e.row != encodings[0].row + n for n, e in enumerate(encodings)):
            buffer = DeviceBuffer(addresses, size)
            start, view = buffer.address, _ArrayView(buffer)
        shape = len(encodings) * slices, row_shape[0] // slices, row_shape[1]
        setattr(view, interface, layout | {"shape": shape, "data": (start, False)})
        return ctranslate2.StorageView.from_array(view)


@dataclass
class _ArrayView:
    """A view gives CTranslate2 an array's interface, and keeps the memory's owner alive while in use."""

    owner: object
