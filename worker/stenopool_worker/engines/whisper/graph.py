"""This module builds Whisper's encoder as an int8 ONNX graph, whose fused attention suits a CPU."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stenopool_worker.engines.onnx_graph import FUSED, GraphBuilder
from stenopool_worker.engines.tensors import Weights


def write_encoder(weights: Weights, layers: int, heads: int, path: Path) -> None:
    """Write the graph.

    It computes only the steps in its input `kept`, and `stand_ins` says which of them serves for each step.
    """
    graph = _Graph(weights, path)
    x = graph.gelu(graph.add("Conv", "features", *graph.affine("conv1"), pads=[1, 1]))
    x = graph.gelu(graph.add("Conv", x, *graph.affine("conv2"), pads=[1, 1], strides=[2]))
    x = graph.add("Transpose", x, perm=[0, 2, 1])
    x = graph.add("Gather", graph.add("Add", x, graph.affine("embed_positions")[0]), "kept", axis=1)
    for layer in (f"layers.{number}" for number in range(layers)):
        normed = graph.norm(x, f"{layer}.self_attn_layer_norm")
        query, *memory = graph.linear(normed, *(f"{layer}.self_attn.{part}_proj" for part in "qkv"))
        whole = map(graph.all_steps, memory)
        attended = graph.add("MultiHeadAttention", query, *whole, num_heads=heads, domain=FUSED)
        x = graph.add("Add", x, *graph.linear(attended, f"{layer}.self_attn.out_proj"))
        wide = graph.gelu(*graph.linear(graph.norm(x, f"{layer}.final_layer_norm"), f"{layer}.fc1"))
        x = graph.add("Add", x, *graph.linear(wide, f"{layer}.fc2"))
    output = graph.all_steps(graph.norm(x, "layer_norm"))
    (width, bins, _), steps = (
        weights["encoder.conv1.weight"].shape,
        len(weights["encoder.embed_positions.weight"]),
    )
    inputs = {
        "features": (np.float32, [1, bins, 2 * steps]),
        "kept": (np.int64, [None]),
        "stand_ins": (np.int64, [steps]),
    }
    graph.save(inputs, {output: (np.float32, [1, steps, width])})


class _Graph(GraphBuilder):
    def __init__(self, weights: Weights, path: Path) -> None:
        super().__init__(path)
        self._weights = weights

    def affine(self, name: str) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        weight = self._weights[f"encoder.{name}.weight"]
        return weight, self._weights.get(f"encoder.{name}.bias", np.zeros(len(weight), np.float32))

    def all_steps(self, x: str) -> str:
        return self.add("Gather", x, "stand_ins", axis=1)

    def gelu(self, x: str) -> str:
        return self.add("Gelu", x, domain=FUSED)

    def norm(self, x: str, name: str) -> str:
        return self.add("LayerNormalization", x, *self.affine(name))

    def linear(self, x: str, *names: str) -> list[str]:
        return self.int8_linear(x, map(self.affine, names))
