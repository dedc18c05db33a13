"""This module encodes windows on a card, and leaves their encodings there for the decoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import ctranslate2
import numpy as np
from faster_whisper.feature_extractor import FeatureExtractor
from numpy.lib.stride_tricks import sliding_window_view

from stenopool.pipeline.window import SAMPLE_RATE
from stenopool_worker.audio.samples import Audio
from stenopool_worker.engines.cuda.driver import DeviceBuffer
from stenopool_worker.engines.spectrogram import Floats, mel_power, on_all_cores
from stenopool_worker.engines.whisper.encoders import FRAME, FULL_WINDOW

_FFT = 400
_TAPER = np.hanning(_FFT + 1)[:-1].astype(np.float32)
_SILENCE, _DYNAMIC_RANGE = -10, 8  # These are powers of ten.


@dataclass(frozen=True)
class ResidentEncoding:
    """This is one window's row in an inference batch's encodings, which it keeps on the card."""

    encodings: Any
    row: int


class CudaEncoder:
    def __init__(self, whisper: Any) -> None:
        self._whisper = whisper
        self._filters = FeatureExtractor.get_mel_filters(SAMPLE_RATE, _FFT, whisper.n_mels).T.astype(
            np.float32
        )

    def __call__(self, windows: Sequence[Audio]) -> list[ResidentEncoding]:
        features = np.empty((len(windows), self._whisper.n_mels, FULL_WINDOW // FRAME), np.float32)
        on_all_cores(lambda row: self.write_features(windows[row], features[row]), range(len(windows)))
        encodings = self._whisper.encode(ctranslate2.StorageView.from_array(features), to_cpu=False)
        return [ResidentEncoding(encodings, row) for row in range(len(windows))]

    def write_features(self, audio: Audio, features: Floats) -> None:
        """Write the log-mel features of a padded window, and transform only the frames that hold audio."""
        padded = np.pad(np.pad(audio, (0, _FFT)), (_FFT // 2, 0), "reflect")
        frames = sliding_window_view(padded, _FFT)[::FRAME][: features.shape[1]]
        levels = np.log10(np.maximum(mel_power(frames, _TAPER, self._filters), 10**_SILENCE))
        floor = max(levels.max() - _DYNAMIC_RANGE, _SILENCE)
        features[:, : len(levels)] = (np.maximum(levels, floor) / 4 + 1).T
        features[:, len(levels) :] = floor / 4 + 1

    def stack(self, encodings: Sequence[ResidentEncoding], *, halved: bool) -> Any:
        """Return the rows as one array on the card. They are never halved, which would need the host."""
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
        setattr(view, interface, layout | {"shape": (len(encodings), *row_shape), "data": (start, False)})
        return ctranslate2.StorageView.from_array(view)


@dataclass
class _ArrayView:
    """CTranslate2 reads an array's interface from this, and keeps it, and so the memory's owner, alive."""

    owner: object
