"""This module adds a mel spectrogram to an ONNX graph, so that a GPU needs only the samples."""

import numpy as np
from numpy.typing import NDArray

from stenopool_worker.engines.onnx_graph import GraphBuilder
from stenopool_worker.engines.spectrogram import FRAME_LENGTH, HOP

_HOPS_IN_A_FRAME = 3


def mel_power(
    graph: GraphBuilder, audio: str, taper: NDArray[np.floating], filters: NDArray[np.floating], edge: str
) -> str:
    """Add the power of each frame in each band, shaped (windows, frames, bands).

    The audio is a whole number of hops, and has a frame centred on the start of each. `edge` is the mode in
    which its start is padded. The transform is a matrix product, since CUDA's provider has no FFT.
    """
    before, span = FRAME_LENGTH // 2, _HOPS_IN_A_FRAME * HOP
    audio = graph.add("Pad", audio, np.array([0, before, 0, 0]), mode=edge)
    hops = graph.reshape(graph.add("Pad", audio, np.array([0, 0, 0, span - HOP - before])), 0, -1, HOP)
    shifted = (graph.slice(hops, 1, n, n + 1 - _HOPS_IN_A_FRAME or None) for n in range(_HOPS_IN_A_FRAME))
    frames, frequencies = graph.add("Concat", *shifted, axis=2), filters.shape[1]
    angles = np.pi * np.outer(np.arange(span), np.arange(frequencies)) / (frequencies - 1)
    basis = np.hstack([np.cos(angles), np.sin(angles)]) * np.pad(taper, (0, span - FRAME_LENGTH))[:, None]
    spectrum = graph.add("MatMul", frames, basis.astype(np.float32))
    power = graph.add("Add", *graph.split(graph.add("Mul", spectrum, spectrum), 2))
    return graph.add("MatMul", power, filters.T.astype(np.float32))


def whisper_scaled(graph: GraphBuilder, power: str) -> str:
    """Add the logarithm of the power as Whisper scales it, with a floor 80 dB below each window's peak."""
    peak = graph.add("ReduceMax", power, np.array([1, 2]))
    floor = graph.add("Max", graph.add("Mul", peak, np.array(1e-8, "f")), np.array(1e-10, "f"))
    logarithm = graph.add("Log", graph.add("Max", power, floor))
    return graph.add("Add", graph.add("Mul", logarithm, np.array(0.25 / np.log(10), "f")), np.array(1, "f"))
