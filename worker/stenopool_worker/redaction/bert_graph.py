"""This module builds a BERT model for token classification as an int8 ONNX graph."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from stenopool_worker.engines.onnx_graph import FUSED, TransformerGraph
from stenopool_worker.engines.tensors import Weights

_FIRST = np.array([0])


def write_token_classifier(weights: Weights, config: Mapping[str, Any], path: Path) -> None:
    graph, epsilon = TransformerGraph(path, weights, "bert"), config.get("layer_norm_eps", 1e-12)

    def add_and_norm(x: str, other: str, name: str) -> str:
        return graph.norm(graph.add("Add", x, other), f"{name}.LayerNorm", epsilon=epsilon)

    words, positions, types = (
        weights[f"bert.embeddings.{part}_embeddings.weight"] for part in ("word", "position", "token_type")
    )
    embedded = graph.add("Cast", graph.add("Gather", words.astype(np.float16), "input_ids"), to=1)
    length = graph.add("Shape", "input_ids", start=1)
    x = add_and_norm(embedded, graph.add("Slice", positions + types[0], _FIRST, length, _FIRST), "embeddings")
    heads, labels = config["num_attention_heads"], len(config["id2label"])
    for layer in (f"encoder.layer.{number}" for number in range(config["num_hidden_layers"])):
        inputs = graph.linear(x, *(f"{layer}.attention.self.{part}" for part in ("query", "key", "value")))
        attended = graph.add("MultiHeadAttention", *inputs, num_heads=heads, domain=FUSED)
        (projected,) = graph.linear(attended, f"{layer}.attention.output.dense")
        x = add_and_norm(x, projected, f"{layer}.attention.output")
        wide = graph.gelu(*graph.linear(x, f"{layer}.intermediate.dense"))
        x = add_and_norm(x, graph.linear(wide, f"{layer}.output.dense")[0], f"{layer}.output")
    (logits,) = graph.float_linear(x, [(weights["classifier.weight"], weights["classifier.bias"])])
    graph.save({"input_ids": (np.int64, [1, None])}, {logits: (np.float32, [1, None, labels])})
