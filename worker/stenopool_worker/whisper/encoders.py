"""The encoder's two implementations: from mel features to what the decoder attends to."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import ctranslate2
import numpy as np
import onnxruntime
from numpy.typing import NDArray

GRAPH_FILE = "encoder.onnx"


class Encoder(Protocol):
    def __call__(self, features: Sequence[NDArray[np.float32]]) -> list[NDArray[np.floating]]: ...


class BuiltInEncoder:
    """CTranslate2's own: for a GPU, and for a model that came in its format and so has no graph."""

    def __init__(self, whisper: Any) -> None:
        self._whisper = whisper

    def __call__(self, features: Sequence[NDArray[np.float32]]) -> list[NDArray[np.floating]]:
        batch = ctranslate2.StorageView.from_array(np.stack(features))
        return list(np.array(self._whisper.encode(batch, to_cpu=True)))


class OnnxEncoder:
    def __init__(self, folder: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Each core has a batch of its own.
        # On x86 the fast int8 product overflows without VNNI, which is among Ice Lake's extensions.
        if "AVX512_ICL" not in np.show_config("dicts")["SIMD Extensions"].get("found", []):
            options.add_session_config_entry("session.x64quantprecision", "1")
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(folder / GRAPH_FILE, options, ["CPUExecutionProvider"])

    def __call__(self, features: Sequence[NDArray[np.float32]]) -> list[NDArray[np.floating]]:
        # One at a time, so that a window's numbers do not depend on its batch.
        return [self._session.run(None, {"features": window[None]})[0][0] for window in features]
