"""This module computes Whisper's features on a GPU with ONNX Runtime, and leaves them there."""

import threading
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from stenopool.pipeline.window import samples
from stenopool_worker.audio.samples import Audio
from stenopool_worker.engines.onnx_graph import GraphBuilder
from stenopool_worker.engines.onnx_session import open_session
from stenopool_worker.engines.spectrogram_graph import mel_power, whisper_scaled
from stenopool_worker.engines.staging import staged
from stenopool_worker.engines.whisper.features import TAPER, mel_filters

_LENGTH = samples(30)


class CardFeatures:
    def __init__(self, bins: int) -> None:
        graph = GraphBuilder()
        scaled = whisper_scaled(graph, mel_power(graph, "samples", TAPER, mel_filters(bins), "reflect"))
        self._output, self._running = graph.transpose(scaled, 0, 2, 1), threading.Lock()
        types = {"samples": (np.float32, [None, _LENGTH])}, {self._output: (np.float32, [None, bins, None])}
        self._session = open_session(graph.serialized(*types), "cuda")
        self._place = "cuda" if "CUDAExecutionProvider" in self._session.get_providers() else "cpu"

    def __call__(self, windows: Sequence[Audio]) -> Any:
        """Return the features as an object with an array's interface, which keeps their memory alive."""
        binding = self._session.io_binding()
        binding.bind_cpu_input("samples", staged(windows, len(windows), _LENGTH))
        binding.bind_output(self._output, self._place)
        with self._running:
            self._session.run_with_iobinding(binding)
            binding.synchronize_outputs()  # CTranslate2 reads them on a stream of its own.
        (value,) = binding.get_outputs()
        layout = {
            "shape": tuple(value.shape()),
            "typestr": "<f4",
            "data": (value.data_ptr(), False),
            "version": 3,
        }
        interface = "__cuda_array_interface__" if self._place == "cuda" else "__array_interface__"
        return SimpleNamespace(owner=value, **{interface: layout | {"strides": None}})
