"""This module opens ONNX graphs for engines that run one inference batch on each core."""

from pathlib import Path

import onnxruntime

from stenopool.errors import StenopoolError

_PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}


def open_session(graph: Path, device: str = "cpu") -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    onnxruntime.disable_telemetry_events()
    if _PROVIDERS[device] in onnxruntime.get_available_providers():
        session = onnxruntime.InferenceSession(graph, options, [_PROVIDERS[device]])
        if _PROVIDERS[device] in session.get_providers():  # Without its libraries, it takes the CPU instead.
            return session
    message = "ONNX Runtime cannot use the GPU. Install onnxruntime-gpu, or set STENOPOOL_DEVICE=cpu."
    raise StenopoolError("no_gpu", message)
