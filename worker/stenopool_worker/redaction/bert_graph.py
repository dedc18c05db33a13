"""This module builds a BERT model for token classification as an int8 ONNX graph."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stenopool_worker.engines.onnx_graph import FUSED, GraphBuilder
from stenopool_worker.engines.tensors import Weights

_FIRST = np.array([0])


def write_token_classifier(weights: Weights, config: Mapping[str, Any], path: Path) -> None:
    graph = GraphBuilder(path)

    def affine(name: str) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        return weights[f"{name}.weight"], weights[f"{name}.bias"]

    def add_and_norm(x: str, other: str, name: str) -> str:
        epsilon = config.get("layer_norm_eps", 1e-12)
        return graph.add(
            "LayerNormalization", graph.add("Add", x, other), *affine(f"{name}.LayerNorm"), epsilon=epsilon
        )

    def linear(x: str, *names: str) -> list[str]:
        return graph.int8_linear(x, map(affine, names))

    words, positions, types = (
        weights[f"bert.embeddings.{part}_embeddings.weight"] for part in ("word", "position", "token_type")
    )
    embedded = graph.add("Cast", graph.add("Gather", words.astype(np.float16), "input_ids"), to=1)
    placed = graph.add(
        "Slice", positions + types[0], _FIRST, graph.add("Shape", "input_ids", start=1), _FIRST
    )
    x = add_and_norm(embedded, placed, "bert.embeddings")
    for layer in (f"bert.encoder.layer.{number}" for number in range(config["num_hidden_layers"])):
        inputs = linear(x, *(f"{layer}.attention.self.{part}" for part in ("query", "key", "value")))
        attended = graph.add(
            "MultiHeadAttention", *inputs, num_heads=config["num_attention_heads"], domain=FUSED
        )
        x = add_and_norm(
            x, linear(attended, f"{layer}.attention.output.dense")[0], f"{layer}.attention.output"
        )
        wide = graph.add("Gelu", *linear(x, f"{layer}.intermediate.dense"), domain=FUSED)
        x = add_and_norm(x, linear(wide, f"{layer}.output.dense")[0], f"{layer}.output")
    (logits,) = graph.float_linear(x, [affine("classifier")])
    graph.save(
        {"input_ids": (np.int64, [1, None])}, {logits: (np.float32, [1, None, len(config["id2label"])])}
    )
