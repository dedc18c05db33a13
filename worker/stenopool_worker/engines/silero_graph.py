"""This module rebuilds Silero's speech detector, with its convolutions as matrix products.

The published graph convolves each frame's four steps separately, and so reads all the weights again for
every frame. A matrix product takes many frames at once, and gives the same numbers except for rounding.
"""

from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray

from stenopool_worker.audio.speech import CONTEXT, FRAME, STATE_SHAPE
from stenopool_worker.engines.onnx_graph import GraphBuilder

_STEPS, _STEP_SAMPLES, _HOP = 4, 256, 128
_STRIDES = 1, 2, 2, 1


def write_silero(source: Path, path: Path) -> None:
    """Write a graph with the published one's inputs and outputs."""
    published = onnx.load(source).graph
    weights = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in published.initializer}
    graph = GraphBuilder(path)
    x, steps = _magnitudes(graph, weights["encoder.feature_extractor.forward_basis_buffer"][:, 0]), _STEPS
    for number, stride in enumerate(_STRIDES):
        kernel, bias = (weights[f"encoder.conv_layers.{number}.{part}"] for part in ("weight", "bias"))
        matrix, steps = _as_matrix(kernel, steps, stride), -(-steps // stride)
        x = graph.add("Relu", *graph.float_linear(x, [(matrix, np.tile(bias, steps))]))
    lstm = [weights[name] for node in published.node if node.op_type == "LSTM" for name in node.input[1:4]]
    x = graph.add("Unsqueeze", x, np.array([1]))
    x, h, c = graph.add_with_outputs(3, "LSTM", x, *lstm, "", "h", "c", hidden_size=STATE_SHAPE[-1])
    output = weights["decoder.conv1d.weight"][..., 0], weights["decoder.conv1d.bias"]
    probabilities = graph.add("Sigmoid", *graph.float_linear(graph.add("Relu", x), [output]))
    state = np.float32, STATE_SHAPE
    inputs = {"input": (np.float32, [None, CONTEXT + FRAME]), "h": state, "c": state}
    graph.save(inputs, {probabilities: (np.float32, [None, 1, 1, 1]), h: state, c: state})


def _magnitudes(graph: GraphBuilder, basis: NDArray[np.float32]) -> str:
    """Return a row for each frame, with the spectra of its steps one after the other."""
    padded = graph.add("Pad", "input", np.array([0, 0, 0, CONTEXT]), mode="reflect")
    hops = graph.reshape(padded, -1, _STEPS + 1, _HOP)
    steps = graph.add("Gather", hops, np.arange(_STEPS)[:, None] + np.arange(2), axis=1)
    steps = graph.reshape(steps, -1, _STEP_SAMPLES)
    parts = graph.float_linear(steps, [(half, None) for half in np.split(basis, 2)])
    power = graph.add("Add", *(graph.add("Mul", part, part) for part in parts))
    return graph.reshape(graph.add("Sqrt", power), -1, _STEPS * len(basis) // 2)


def _as_matrix(kernel: NDArray[np.float32], steps: int, stride: int) -> NDArray[np.float32]:
    """Return the matrix that is equivalent to a padded convolution of width 3 over `steps` inputs."""
    taps = (np.kron(np.eye(steps, k=tap - 1)[::stride], kernel[..., tap]) for tap in range(3))
    return np.asarray(sum(taps), np.float32)
