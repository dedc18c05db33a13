"""This module builds Parakeet's encoder as an ONNX graph: in int8 for a CPU, or in float16 for a GPU."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from stenopool.pipeline.window import samples
from stenopool_worker.engines.onnx_graph import FUSED, Affine, GraphBuilder, TensorType
from stenopool_worker.engines.progress import ProgressCallback
from stenopool_worker.engines.spectrogram import HOP
from stenopool_worker.engines.tensors import Weights

_LONGEST_WINDOW = samples(30)
_BATCH_NORM_EPSILON = 1e-5
_PADDING_PENALTY = 10_000  # This takes all attention from the padding, and still fits float16.


def write_encoder(
    weights: Weights, config: dict[str, Any], path: Path, *, half: bool, advance: ProgressCallback
) -> None:
    """Write the graph, which turns features into the joint network's input for each frame.

    The int8 graph takes one window. The float16 one takes several, padded to one length, with a mask that
    is 1 for the frames of audio and 0 for the padding.
    """
    graph, layers = _Encoder(weights, config, path, half), config["num_hidden_layers"]
    x = graph.subsampled(graph.cast("features", half))
    if config["scale_input"]:
        x = graph.add("Mul", x, graph.real(np.sqrt([config["hidden_size"]])))
    frames = graph.add("Shape", x, start=1, end=2)
    for number in range(layers):
        name = f"encoder.layers.{number}"
        x = graph.add("Add", x, graph.feed_forward(x, name, "feed_forward1"))
        x = graph.add("Add", x, graph.attention(x, name, frames))
        x = graph.add("Add", x, graph.convolution(x, name))
        x = graph.norm(graph.add("Add", x, graph.feed_forward(x, name, "feed_forward2")), f"{name}.norm_out")
        advance((number + 1) / layers)
    output = graph.cast(graph.linear(x, "encoder_projector"), half=False)
    windows = None if half else 1
    inputs: dict[str, TensorType] = {"features": (np.float32, [windows, 1, None, config["num_mel_bins"]])}
    if half:
        inputs["mask"] = np.float16, [windows, 1, None, 1]
    graph.save(inputs, {output: (np.float32, [windows, None, None])})


class _Encoder(GraphBuilder):
    def __init__(self, weights: Weights, config: dict[str, Any], path: Path, half: bool) -> None:
        super().__init__(path)
        self._weights, self._half = weights, half
        self._mask = "mask"  # Each convolution that halves the frames also halves the mask.
        self._heads, self._subsampling = config["num_attention_heads"], config["subsampling_factor"]
        self._max_frames = _LONGEST_WINDOW // HOP // self._subsampling + 1
        # The distances descend, with one extra at the end, so that the relative shift is only a reshape.
        distances = np.arange(self._max_frames - 1, -self._max_frames - 1, -1)
        frequencies = 10_000 ** -(np.arange(0, config["hidden_size"], 2) / config["hidden_size"])
        angles = np.outer(distances, frequencies)
        sinusoids = np.stack([np.sin(angles), np.cos(angles)], axis=-1)
        self._positions = sinusoids.reshape(len(distances), -1).astype(np.float32)

    def real(self, values: NDArray[Any]) -> NDArray[Any]:
        return values.astype(np.float16 if self._half else np.float32)

    def cast(self, x: str, half: bool) -> str:
        return self.add("Cast", x, to=onnx.TensorProto.FLOAT16 if half else onnx.TensorProto.FLOAT)

    def norm(self, x: str, name: str) -> str:
        return self.add("LayerNormalization", x, *self._parameters(name))

    def linear(self, x: str, name: str) -> str:
        return self._linear(x, [self._affine(name)])[0]

    def subsampled(self, x: str) -> str:
        """Halve the frames and the bins with each convolution, and return a vector for each frame."""
        name, halving = "encoder.subsampling", {"pads": [1] * 4, "strides": [2, 2]}
        x = self.add("Relu", self.add("Conv", x, *self._parameters(f"{name}.layers.0"), **halving))
        self._halve_mask()
        for number in range(2, 3 * (self._subsampling.bit_length() - 2), 3):
            depthwise = self._parameters(f"{name}.layers.{number}")
            x = self.add("Conv", self._masked(x), *depthwise, group=len(depthwise[0]), **halving)
            self._halve_mask()
            x = self.add("Relu", self.add("Conv", x, *self._parameters(f"{name}.layers.{number + 1}")))
        x = self.reshape(self.transpose(x, 0, 2, 1, 3), 0, 0, -1)
        return self.linear(x, f"{name}.linear")

    def feed_forward(self, x: str, layer: str, name: str) -> str:
        wide = self._silu(self.linear(self.norm(x, f"{layer}.norm_{name}"), f"{layer}.{name}.linear1"))
        weight, bias = self._affine(f"{layer}.{name}.linear2")
        # A Conformer layer has two of these blocks, and each adds half of its output.
        return self._linear(wide, [(weight / 2, None if bias is None else bias / 2)])[0]

    def attention(self, x: str, layer: str, frames: str) -> str:
        name, normed = f"{layer}.self_attn", self.norm(x, f"{layer}.norm_self_att")
        query, key, value = self._linear(normed, (self._affine(f"{name}.{part}_proj") for part in "qkv"))
        for_content, for_position = (
            self.add("Add", query, self.real(self._weights[f"{name}.bias_{letter}"].ravel()))
            for letter in "uv"
        )
        bias = self._position_scores(for_position, name, frames)
        if self._half:
            bias = self.add("Add", bias, self._padding_scores)
        inputs = for_content, key, value, "", "", bias  # There is no input bias and no padding mask.
        attended = self.add("MultiHeadAttention", *inputs, num_heads=self._heads, domain=FUSED)
        return self.linear(attended, f"{name}.o_proj")

    def convolution(self, x: str, layer: str) -> str:
        name, normed = f"{layer}.conv", self.norm(x, f"{layer}.norm_conv")
        weight, bias = self._affine(f"{name}.pointwise_conv1")
        biases = [None] * 2 if bias is None else np.split(bias, 2)
        values, gates = self._linear(normed, zip(np.split(weight, 2), biases, strict=True))
        x = self.transpose(self.add("Mul", values, self.add("Sigmoid", gates)), 0, 2, 1)
        # The batch norm is folded into the convolution, which is made 2-D because CPU kernels exist for that.
        kernel, bias = self._affine(f"{name}.depthwise_conv")
        gain, shift = self._parameters(f"{name}.norm")
        scale = gain / np.sqrt(self._weights[f"{name}.norm.running_var"] + _BATCH_NORM_EPSILON)
        shift = shift + scale * ((0 if bias is None else bias) - self._weights[f"{name}.norm.running_mean"])
        kernel, reach = self.real(kernel * scale[:, None])[:, None, None], kernel.shape[1] // 2
        x = self._masked(self.reshape(x, 0, 0, 1, -1), frames_last=True)
        x = self.add("Conv", x, kernel, self.real(shift), group=len(kernel), pads=[0, reach] * 2)
        x = self.transpose(self.reshape(x, 0, 0, -1), 0, 2, 1)
        return self.linear(self._silu(x), f"{name}.pointwise_conv2")

    def _position_scores(self, query: str, name: str, frames: str) -> str:
        """Return each head's relative position score for each pair of frames.

        The distances' projections depend on no audio, so they are stored for the longest window and sliced.
        """
        projected = self._weights[f"{name}.relative_k_proj.weight"] @ self._positions.T
        by_head = projected.reshape(self._heads, -1, len(self._positions))
        middle, one = np.array([self._max_frames]), np.array([1])
        reach = self.add("Sub", middle, frames), self.add("Add", middle, frames)
        keys = self.add("Slice", self.real(by_head / np.sqrt(by_head.shape[1])), *reach, np.array([2]))
        query = self.transpose(self.reshape(query, 0, 0, self._heads, -1), 0, 2, 1, 3)
        scores = self.reshape(self.add("MatMul", query, keys), 0, 0, -1)
        # The relative shift: rows that are read one element shorter have frames as columns, not distances.
        shifted = self.add("Slice", scores, self.add("Sub", frames, one), -one, np.array([2]))
        rows = self.add("Reshape", shifted, self.add("Concat", np.array([0, 0]), frames, -one, axis=0))
        return self.add("Slice", rows, np.array([0]), frames, np.array([3]))

    def _halve_mask(self) -> None:
        if self._half:
            self._mask = self.add("Slice", self._mask, *(np.array([n]) for n in (0, _LONGEST_WINDOW, 2, 2)))

    def _masked(self, x: str, *, frames_last: bool = False) -> str:
        """Zero the padding, so that a convolution sees at a window's end what it would with no padding."""
        if not self._half:
            return x
        return self.add("Mul", x, self._mask_by_last_axis if frames_last else self._mask)

    @cached_property
    def _mask_by_last_axis(self) -> str:
        return self.reshape(self._mask, 0, 1, 1, -1)

    @cached_property
    def _padding_scores(self) -> str:
        absent = self.add("Sub", self._mask_by_last_axis, self.real(np.ones(1)))
        return self.add("Mul", absent, self.real(np.array([_PADDING_PENALTY])))

    def _affine(self, name: str) -> Affine:
        weight = self._weights[f"{name}.weight"]
        return weight.reshape(len(weight), -1), self._weights.get(f"{name}.bias")

    def _parameters(self, name: str) -> list[NDArray[Any]]:
        return [self.real(self._weights[f"{name}.{part}"]) for part in ("weight", "bias")]

    def _linear(self, x: str, layers: Iterable[Affine]) -> list[str]:
        return self.float_linear(x, layers, np.float16) if self._half else self.int8_linear(x, layers)

    def _silu(self, x: str) -> str:
        return self.add("QuickGelu", x, alpha=1.0, domain=FUSED)
