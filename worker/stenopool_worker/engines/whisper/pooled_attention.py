"""This module turns the encoder's graph into one whose attention reads keys and values averaged in pairs.

Attention is half of the encoder's time, and this halves it. Every step keeps its own query, so the encoding
keeps its length and its detail.
"""

from itertools import count
from pathlib import Path

import numpy as np
import onnx

from stenopool_worker.engines.onnx_graph import FUSED, GraphBuilder, types_of


def pooled_graph(path: Path, whole_layers: int) -> bytes:
    """Return the graph in which only so many of the first layers attend to every step."""
    graph, saved, layers = GraphBuilder(), onnx.load(path, load_external_data=False).graph, count()

    def in_pairs(x: str) -> str:
        bounds = (np.array([[first], [np.iinfo(np.int32).max], [1], [2]]) for first in (0, 1))
        even, odd = (graph.add("Slice", x, *each) for each in bounds)
        return graph.add("Mul", graph.add("Add", even, odd), np.array(0.5, np.float32))

    def pooled(node: onnx.NodeProto) -> str | None:
        if node.op_type != "MultiHeadAttention" or next(layers) < whole_layers:
            return None
        (query, *memory), heads = node.input, onnx.helper.get_node_attr_value(node, "num_heads")
        return graph.add(node.op_type, query, *map(in_pairs, memory), num_heads=heads, domain=FUSED)

    inputs = types_of(saved.input)
    outputs = graph.include(path, pooled, **{name: name for name in inputs})
    return graph.serialized(inputs, dict(zip(outputs, types_of(saved.output).values(), strict=True)))
