"""This module builds Whisper's decoder as two int8 ONNX graphs, which `decoder.py` runs on a CPU."""

from pathlib import Path

import numpy as np
import onnx

from stenopool_worker.engines.onnx_graph import FUSED, TensorType, TransformerGraph
from stenopool_worker.engines.tensors import CheckpointTensors, Weights

_INTEGERS, _TABLE = (np.int64, [None]), (np.int64, [None, None])
_BY_HEAD: TensorType = np.float32, [None] * 5


def write_memory(weights: Weights, layers: int, heads: int, path: Path) -> None:
    """Write the graph that turns windows' encodings into each layer's keys and values, head by head."""
    graph = _Graph(weights, heads, path)
    names = [f"layers.{number}.encoder_attn.{part}_proj" for number in range(layers) for part in "kv"]
    orders = [[0, 3, 2, 4, 1], [0, 3, 2, 1, 4]] * layers  # The keys are transposed once, here.
    outputs = [
        graph.transpose(graph.reshape(x, 0, 0, 1, heads, -1), *order)
        for x, order in zip(graph.linear("encodings", *names), orders, strict=True)
    ]
    graph.save({"encodings": (np.float32, [None] * 3)}, dict.fromkeys(outputs, _BY_HEAD))


def write_step(
    weights: CheckpointTensors, layers: int, heads: int, alignment_heads: list[tuple[int, int]], path: Path
) -> None:
    """Write the graph that reads the next tokens of some beams, and scores the token after them.

    Each beam is a row. `parents` says which row of the last step it continues. `rows` lists each window's
    rows, padded to one length, and `places` says where in that table each row stands. The outputs are the
    logits, the attention of the alignment heads, and the self-attention cache for the next step.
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
        wide = graph.gelu(*graph.linear(normed, f"layers.{number}.fc1"))
        x = graph.add("Add", x, *graph.linear(wide, f"layers.{number}.fc2"))
    last = graph.norm(graph.add("Gather", x, np.array(-1), axis=1), "layer_norm")
    projection = weights.read("proj_out.weight", np.float16) if "proj_out.weight" in weights else embeddings
    (logits,) = graph.int8_linear(last, [(projection, None)])
    past = np.float32, [None, heads, None, embeddings.shape[1] // heads]
    graph.save(
        {"tokens": _TABLE, "positions": _INTEGERS, "parents": _INTEGERS, "rows": _TABLE, "places": _TABLE}
        | {"key_bias": _BY_HEAD}
        | {f"memory{n}": _BY_HEAD for n in range(2 * layers)}
        | {f"past{n}": past for n in range(2 * layers)},
        {
            logits: (np.float32, [None, len(embeddings)]),
            graph.add("Concat", *attention, axis=1): _BY_HEAD,
            **dict.fromkeys(presents, (np.float32, [None] * 4)),
        },
    )


class _Graph(TransformerGraph):
    def __init__(self, weights: Weights, heads: int, path: Path) -> None:
        super().__init__(path, weights, "decoder")
        self._heads = heads

    def self_attention(self, x: str, number: int) -> list[str]:
        name = f"layers.{number}.self_attn"
        new = self.linear(self.norm(x, f"{name}_layer_norm"), *(f"{name}.{part}_proj" for part in "qkv"))
        past = [self.add("Gather", f"past{2 * number + part}", "parents") for part in range(2)]
        inputs = *new, "", "", "", *past  # There is no bias, padding mask or attention bias.
        attended, *present = self.add_with_outputs(
            3, "MultiHeadAttention", *inputs, num_heads=self._heads, unidirectional=1, domain=FUSED
        )
        return [*self.linear(attended, f"{name}.out_proj"), *present]

    def cross_attention(self, x: str, number: int) -> tuple[str, str]:
        """Give each query a matrix product of its own, since a joint one would first copy all the keys."""
        name, heads = f"layers.{number}.encoder_attn", self._heads
        (query,) = self.linear(self.norm(x, f"{name}_layer_norm"), f"{name}.q_proj")
        head_width = len(self._weights[f"decoder.{name}.q_proj.bias"]) // heads
        scaled = self.add("Mul", query, np.array([head_width**-0.5], np.float32))
        by_window = self.add("Gather", scaled, "rows")
        by_head = self.transpose(self.reshape(by_window, 0, -1, heads, 1, head_width), 0, 2, 1, 3, 4)
        scores = self.add("MatMul", by_head, f"memory{2 * number}")
        shares = self.add("Softmax", self.add("Add", scores, "key_bias"))
        read = self.transpose(self.add("MatMul", shares, f"memory{2 * number + 1}"), 0, 2, 1, 3, 4)
        attended = self.add("GatherND", self.add("Reshape", read, self.add("Shape", by_window)), "places")
        return self.linear(attended, f"{name}.out_proj")[0], shares
