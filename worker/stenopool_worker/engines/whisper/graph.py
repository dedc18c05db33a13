"""This module builds Whisper's encoder as an int8 ONNX graph, whose fused attention suits a CPU."""

from pathlib import Path

import numpy as np

from stenopool_worker.engines.onnx_graph import FUSED, TransformerGraph
from stenopool_worker.engines.tensors import Weights


def write_encoder(weights: Weights, layers: int, heads: int, path: Path) -> None:
    """Write a graph that computes only the steps in `kept`. `stand_ins` maps every step to a kept one."""
    graph, positions = TransformerGraph(path, weights, "encoder"), weights["encoder.embed_positions.weight"]
    x = graph.gelu(graph.add("Conv", "features", *graph.parameters("conv1"), pads=[1, 1]))
    x = graph.gelu(graph.add("Conv", x, *graph.parameters("conv2"), pads=[1, 1], strides=[2]))
    x = graph.add("Gather", graph.add("Add", graph.transpose(x, 0, 2, 1), positions), "kept", axis=1)
    for layer in (f"layers.{number}" for number in range(layers)):
        normed = graph.norm(x, f"{layer}.self_attn_layer_norm")
        query, *memory = graph.linear(normed, *(f"{layer}.self_attn.{part}_proj" for part in "qkv"))
        whole = [graph.add("Gather", part, "stand_ins", axis=1) for part in memory]
        attended = graph.add("MultiHeadAttention", query, *whole, num_heads=heads, domain=FUSED)
        x = graph.add("Add", x, *graph.linear(attended, f"{layer}.self_attn.out_proj"))
        wide = graph.gelu(*graph.linear(graph.norm(x, f"{layer}.final_layer_norm"), f"{layer}.fc1"))
        x = graph.add("Add", x, *graph.linear(wide, f"{layer}.fc2"))
    output = graph.add("Gather", graph.norm(x, "layer_norm"), "stand_ins", axis=1)
    (steps, width), bins = positions.shape, weights["encoder.conv1.weight"].shape[1]
    inputs = {
        "features": (np.float32, [1, bins, 2 * steps]),
        "kept": (np.int64, [None]),
        "stand_ins": (np.int64, [steps]),
    }
    graph.save(inputs, {output: (np.float32, [1, steps, width])})
