"""This module builds Parakeet's encoder as an ONNX graph: in int8 for a CPU, or in float16 for a GPU."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from stenopool.pipeline.window import samples
from stenopool_worker.engines.conformer.graph import ConformerGraph
from stenopool_worker.engines.onnx_graph import FUSED, LARGEST_WEIGHT, TensorType, hadamard
from stenopool_worker.engines.progress import ProgressCallback
from stenopool_worker.engines.spectrogram import HOP
from stenopool_worker.engines.tensors import Weights

_LONGEST_WINDOW = samples(30)


def write_encoder(
    weights: Weights, config: dict[str, Any], path: Path, *, half: bool, advance: ProgressCallback
) -> None:
    """Write the graph, which turns features into the joint network's input for each frame.

    The int8 graph takes one window. The float16 one takes several, padded to one length, with a mask that
    is 1 for the frames of audio and 0 for the padding.
    """
    graph, layers = _Encoder(weights, config, path, half), config["num_hidden_layers"]
    x = graph.subsampled(graph.cast("features", graph.dtype))
    if config["scale_input"]:
        x = graph.add("Mul", x, graph.real(np.sqrt([config["hidden_size"]])))
    frames = graph.size(x, 1)
    for number in range(layers):
        name = f"encoder.layers.{number}"
        x = graph.add("Add", x, graph.feed_forward(x, name, "feed_forward1"))
        x = graph.add("Add", x, graph.attention(x, name, frames))
        x = graph.add("Add", x, graph.convolution(x, name, "pointwise_conv", graph.mask_of_frames))
        x = graph.norm(graph.add("Add", x, graph.feed_forward(x, name, "feed_forward2")), f"{name}.norm_out")
        advance((number + 1) / layers)
    output = graph.cast(graph.linear(x, "encoder_projector"), np.float32)
    windows = None if half else 1
    inputs: dict[str, TensorType] = {"features": (np.float32, [windows, 1, None, config["num_mel_bins"]])}
    if half:
        inputs["mask"] = np.float16, [windows, 1, None, 1]
    graph.save(inputs, {output: (np.float32, [windows, None, None])})


class _Encoder(ConformerGraph):
    rotation = hadamard(16)

    def __init__(self, weights: Weights, config: dict[str, Any], path: Path, half: bool) -> None:
        super().__init__(weights, path, half)
        self._mask = "mask"  # Each convolution that halves the frames also halves the mask.
        self._heads, self._subsampling = config["num_attention_heads"], config["subsampling_factor"]
        self._max_frames = _LONGEST_WINDOW // HOP // self._subsampling + 1
        # The distances descend, with one extra at the end, so that the relative shift is only a reshape.
        distances = np.arange(self._max_frames - 1, -self._max_frames - 1, -1)
        frequencies = 10_000 ** -(np.arange(0, config["hidden_size"], 2) / config["hidden_size"])
        angles = np.outer(distances, frequencies)
        sinusoids = np.stack([np.sin(angles), np.cos(angles)], axis=-1)
        self._positions = sinusoids.reshape(len(distances), -1).astype(np.float32)

    def subsampled(self, x: str) -> str:
        """Halve the frames and the bins with each convolution, and return a vector for each frame."""
        name, halving = "encoder.subsampling", {"pads": [1] * 4, "strides": [2, 2]}
        x = self.add("Relu", self.add("Conv", x, *self.parameters(f"{name}.layers.0"), **halving))
        self._halve_mask()
        for number in range(2, 3 * (self._subsampling.bit_length() - 2), 3):
            depthwise = self.parameters(f"{name}.layers.{number}")
            x = self.add("Conv", self._masked(x), *depthwise, group=len(depthwise[0]), **halving)
            self._halve_mask()
            x = self.add("Relu", self.add("Conv", x, *self.parameters(f"{name}.layers.{number + 1}")))
        x = self.reshape(self.transpose(x, 0, 2, 1, 3), 0, 0, -1)
        return self.linear(x, f"{name}.linear")

    def attention(self, x: str, layer: str, frames: str) -> str:
        name, (query, key, value) = f"{layer}.self_attn", self.queries_keys_values(x, layer)
        for_content, for_position = (
            self.add("Add", query, self.real(self.weights[f"{name}.bias_{letter}"].ravel()))
            for letter in "uv"
        )
        scores = self.relative_shift(self._distance_scores(for_position, name, frames), frames)
        scores = self.add("Add", scores, self._padding_scores) if self.half else scores
        return self.linear(self.attend(for_content, key, value, scores, self._heads), f"{name}.o_proj")

    def _distance_scores(self, query: str, name: str, frames: str) -> str:
        """The distances' keys depend on no audio, so they are stored for the longest window and sliced."""
        projected = self.weights[f"{name}.relative_k_proj.weight"] @ self._positions.T
        keys, middle = projected.reshape(self._heads, -1, len(self._positions)), np.array([self._max_frames])
        keys /= np.sqrt(keys.shape[1])
        reach = self.add("Sub", middle, frames), self.add("Add", middle, frames), np.array([2])
        if self.half:
            own = self.add("Slice", self.real(keys), *reach)
            return self.add("MatMul", self.by_head(query, self._heads), own)
        keys -= keys.mean(axis=2, keepdims=True)  # A softmax does not notice the mean, and rounding would.
        steps = np.abs(keys).max(axis=1, keepdims=True) / LARGEST_WEIGHT
        whole, scales = (self.add("Slice", x, *reach) for x in (np.rint(keys / steps).astype(np.int8), steps))
        rounded, scale, zero = self.add_with_outputs(3, "DynamicQuantizeLinear", query)
        inputs = self.by_head(rounded, self._heads), whole, scale, scales, zero
        return self.add("MatMulIntegerToFloat", *inputs, domain=FUSED)

    def _halve_mask(self) -> None:
        if self.half:
            self._mask = self.add("Slice", self._mask, *(np.array([n]) for n in (0, _LONGEST_WINDOW, 2, 2)))

    def _masked(self, x: str) -> str:
        """Zero the padding, so that a convolution sees at a window's end what it would with no padding."""
        return self.add("Mul", x, self._mask) if self.half else x

    @cached_property
    def mask_of_frames(self) -> str | None:
        return self.reshape(self._mask, 0, 1, 1, -1) if self.half else None

    @cached_property
    def _padding_scores(self) -> str:
        assert self.mask_of_frames
        return self.padding_scores(self.mask_of_frames)
