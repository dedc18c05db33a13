"""This module builds the parts of a Conformer as ONNX nodes: in int8 for a CPU, or in float16 for a GPU."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stenopool_worker.engines.onnx_graph import FUSED, Affine, GraphBuilder
from stenopool_worker.engines.tensors import Weights

_BATCH_NORM_EPSILON = 1e-5
_PADDING_PENALTY = 10_000  # This takes all attention from the padding, and still fits float16.


class ConformerGraph(GraphBuilder):
    def __init__(self, weights: Weights, path: Path, half: bool) -> None:
        super().__init__(path)
        self.weights, self.half, self.dtype = weights, half, np.float16 if half else np.float32

    def real(self, values: NDArray[Any]) -> NDArray[Any]:
        return values.astype(self.dtype)

    def parameters(self, name: str) -> list[NDArray[Any]]:
        return [self.real(self.weights[f"{name}.{part}"]) for part in ("weight", "bias")]

    def norm(self, x: str, name: str) -> str:
        return self.add("LayerNormalization", x, *self.parameters(name))

    def linear(self, x: str, name: str, *, normed: bool = False) -> str:
        return self._linear(x, [self._affine(name)], normed=normed)[0]

    def feed_forward(self, x: str, layer: str, name: str) -> str:
        x = self.norm(x, f"{layer}.norm_{name}")
        wide = self.silu(self.linear(x, f"{layer}.{name}.linear1", normed=True))
        weight, bias = self._affine(f"{layer}.{name}.linear2")
        # A Conformer layer has two of these blocks, and each adds half of its output.
        return self._linear(wide, [(weight / 2, None if bias is None else bias / 2)])[0]

    def queries_keys_values(self, x: str, layer: str) -> list[str]:
        projections = (self._affine(f"{layer}.self_attn.{part}_proj") for part in "qkv")
        return self._linear(self.norm(x, f"{layer}.norm_self_att"), projections, normed=True)

    def by_head(self, x: str, heads: int) -> str:
        return self.transpose(self.reshape(x, 0, 0, heads, -1), 0, 2, 1, 3)

    def relative_shift(self, by_distance: str, frames: str) -> str:
        """Turn each frame's scores for the distances `frames - 1` to `-frames` into scores for the frames."""
        scores, one = self.reshape(by_distance, 0, 0, -1), np.array([1])
        # Rows that are read one element shorter have frames as columns, not distances.
        shifted = self.slice(scores, 2, self.add("Sub", frames, one), -1)
        rows = self.add("Reshape", shifted, self.add("Concat", np.array([0, 0]), frames, -one, axis=0))
        return self.slice(rows, 3, 0, frames)

    def padding_scores(self, mask: str) -> str:
        absent = self.add("Sub", mask, self.real(np.ones(1)))
        return self.add("Mul", absent, self.real(np.array([_PADDING_PENALTY])))

    def attend(self, query: str, key: str, value: str, scores: str, heads: int) -> str:
        inputs = query, key, value, "", "", scores  # There is no input bias and no padding mask.
        return self.add("MultiHeadAttention", *inputs, num_heads=heads, domain=FUSED)

    def convolution(self, x: str, layer: str, pointwise: str, mask: str | None, stride: int = 1) -> str:
        """Add the convolution module. The mask zeroes the padding, so a window ends as it would alone."""
        name, normed = f"{layer}.conv", self.norm(x, f"{layer}.norm_conv")
        weight, bias = self._affine(f"{name}.{pointwise}1")
        biases = [None] * 2 if bias is None else np.split(bias, 2)
        values, gates = self._linear(normed, zip(np.split(weight, 2), biases, strict=True), normed=True)
        x = self.transpose(self.add("Mul", values, self.add("Sigmoid", gates)), 0, 2, 1)
        # The batch norm is folded into the convolution, which is made 2-D because CPU kernels exist for that.
        kernel, bias = self._affine(f"{name}.depthwise_conv")
        gain, shift = self.weights[f"{name}.norm.weight"], self.weights[f"{name}.norm.bias"]
        scale = gain / np.sqrt(self.weights[f"{name}.norm.running_var"] + _BATCH_NORM_EPSILON)
        shift = shift + scale * ((0 if bias is None else bias) - self.weights[f"{name}.norm.running_mean"])
        kernel, reach = self.real(kernel * scale[:, None])[:, None, None], kernel.shape[1] // 2
        x = self.reshape(x, 0, 0, 1, -1)
        x = self.add("Mul", x, mask) if mask else x
        shape = {"group": len(kernel), "pads": [0, reach] * 2, "strides": [1, stride]}
        x = self.transpose(
            self.reshape(self.add("Conv", x, kernel, self.real(shift), **shape), 0, 0, -1), 0, 2, 1
        )
        return self.linear(self.silu(x), f"{name}.{pointwise}2")

    def silu(self, x: str) -> str:
        return self.add("QuickGelu", x, alpha=1.0, domain=FUSED)

    def _affine(self, name: str) -> Affine:
        weight = self.weights[f"{name}.weight"]
        return weight.reshape(len(weight), -1), self.weights.get(f"{name}.bias")

    def _linear(self, x: str, layers: Iterable[Affine], *, normed: bool = False) -> list[str]:
        if self.half:
            return self.float_linear(x, layers, np.float16)
        return self.int8_linear_of_even_rows(x, layers) if normed else self.int8_linear(x, layers)
