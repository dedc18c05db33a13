"""This module builds Whisper's decoder as two int8 ONNX graphs, which `decoder.py` runs on a CPU."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx

from stenopool_worker.engines.onnx_graph import FUSED, Affine, GraphBuilder, TensorType
from stenopool_worker.engines.tensors import CheckpointTensors, Weights

_TENSOR: TensorType = np.float32, [None] * 4


def write_memory(weights: Weights, layers: int, heads: int, path: Path) -> None:
    """Write the graph that turns windows' encodings into each layer's keys and values, head by head."""
    graph = _Graph(weights, heads, path)
    names = [f"layers.{number}.encoder_attn.{part}_proj" for number in range(layers) for part in "kv"]
    orders = [[0, 3, 2, 4, 1], [0, 3, 2, 1, 4]] * layers  # The keys are transposed once, here.
    outputs = [
        graph.add("Transpose", graph.add("Reshape", x, np.array([0, 0, 1, heads, -1])), perm=order)
        for x, order in zip(graph.linear("encodings", *names), orders, strict=True)
    ]
    graph.save({"encodings": (np.float32, [None] * 3)}, dict.fromkeys(outputs, (np.float32, [None] * 5)))


def write_step(
    weights: CheckpointTensors,
    layers: int,
    heads: int,
    alignment_heads: Sequence[tuple[int, int]],
    path: Path,
) -> None:
    """Write the graph that reads the next tokens of some beams, and scores the token after them.

    Each beam is a row. `parents` says which row of the last step it continues. `rows` lists each window's
    rows, padded to one number, and `places` says where in that table each row stands. The outputs are the
    logits, the attention of the heads that follow the speech, and what the next step takes as its past.
    """
    graph, attention = _Graph(weights, heads, path), []
    presents: list[str] = []
    embeddings = weights.read("decoder.embed_tokens.weight", np.float16)
    x = graph.add("Gather", embeddings, "tokens")
    x = graph.add("Cast", x, to=onnx.TensorProto.FLOAT)
    x = graph.add("Add", x, graph.add("Gather", weights["decoder.embed_positions.weight"], "positions"))
    for number in range(layers):
        attended, *present = graph.self_attention(x, number)
        x, presents = graph.add("Add", x, attended), [*presents, *present]
        attended, shares = graph.cross_attention(x, number)
        x = graph.add("Add", x, attended)
        if own := [head for layer, head in alignment_heads if layer == number]:
            attention.append(graph.add("Gather", shares, np.array(own), axis=1))
        normed = graph.norm(x, f"layers.{number}.final_layer_norm")
        wide = graph.add("Gelu", *graph.linear(normed, f"layers.{number}.fc1"), domain=FUSED)
        x = graph.add("Add", x, *graph.linear(wide, f"layers.{number}.fc2"))
    last = graph.norm(graph.add("Gather", x, np.array(-1), axis=1), "layer_norm")
    projection = weights.read("proj_out.weight", np.float16) if "proj_out.weight" in weights else embeddings
    (logits,) = graph.int8_linear(last, [(projection, None)])
    integers: TensorType = np.int64, [None]
    table: TensorType = np.int64, [None, None]
    graph.save(
        {"tokens": table, "positions": integers, "parents": integers, "rows": table, "places": table}
        | {"key_bias": (np.float32, [None] * 5)}
        | {f"memory{n}": (np.float32, [None] * 5) for n in range(2 * layers)}
        | {
            f"past{n}": (np.float32, [None, heads, None, embeddings.shape[1] // heads])
            for n in range(2 * layers)
        },
        {
            logits: (np.float32, [None, len(embeddings)]),
            graph.add("Concat", *attention, axis=1): (np.float32, [None] * 5),
            **dict.fromkeys(presents, _TENSOR),
        },
    )


class _Graph(GraphBuilder):
    def __init__(self, weights: Weights, heads: int, path: Path) -> None:
        super().__init__(path)
        self._weights, self._heads = weights, heads

    def norm(self, x: str, name: str) -> str:
        gain, shift = (self._weights[f"decoder.{name}.{part}"] for part in ("weight", "bias"))
        return self.add("LayerNormalization", x, gain, shift)

    def linear(self, x: str, *names: str) -> list[str]:
        return self.int8_linear(x, map(self._affine, names))

    def self_attention(self, x: str, number: int) -> list[str]:
        name = f"layers.{number}.self_attn"
        new = self.linear(self.norm(x, f"{name}_layer_norm"), *(f"{name}.{part}_proj" for part in "qkv"))
        past = [self.add("Gather", f"past{2 * number + part}", "parents") for part in range(2)]
        attended, *present = self.add_with_outputs(
            3,
            "MultiHeadAttention",
            *new,
            "",
            "",
            "",
            *past,
            num_heads=self._heads,
            unidirectional=1,
            domain=FUSED,
        )
        return [*self.linear(attended, f"{name}.out_proj"), *present]

    def cross_attention(self, x: str, number: int) -> tuple[str, str]:
        """Each query is a product of its own, since several at once would first copy all the keys."""
        name, heads = f"layers.{number}.encoder_attn", self._heads
        (query,) = self.linear(self.norm(x, f"{name}_layer_norm"), f"{name}.q_proj")
        head_width = len(self._weights[f"decoder.{name}.q_proj.bias"]) // heads
        by_window = self.add(
            "Gather", self.add("Mul", query, np.array([head_width**-0.5], np.float32)), "rows"
        )
        by_head = self.add("Reshape", by_window, np.array([0, -1, heads, 1, head_width]))
        scores = self.add(
            "MatMul", self.add("Transpose", by_head, perm=[0, 2, 1, 3, 4]), f"memory{2 * number}"
        )
        shares = self.add("Softmax", self.add("Add", scores, "key_bias"))
        read = self.add(
            "Transpose", self.add("MatMul", shares, f"memory{2 * number + 1}"), perm=[0, 2, 1, 3, 4]
        )
        attended = self.add("GatherND", self.add("Reshape", read, self.add("Shape", by_window)), "places")
        return self.linear(attended, f"{name}.out_proj")[0], shares

    def _affine(self, name: str) -> Affine:
        return self._weights[f"decoder.{name}.weight"], self._weights.get(f"decoder.{name}.bias")
