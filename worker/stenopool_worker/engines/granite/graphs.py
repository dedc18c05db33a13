"""This module converts a Granite model from Transformers' format to ONNX graphs, without PyTorch."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stenopool.models.families import GRANITE
from stenopool.pipeline.window import SAMPLE_RATE
from stenopool_worker.engines.conformer.checkpoint import copy_configuration
from stenopool_worker.engines.conformer.graph import ConformerGraph
from stenopool_worker.engines.granite.network import GRAPH_FILES, HEAD_FILE, samples_in_a_frame
from stenopool_worker.engines.onnx_graph import TensorType
from stenopool_worker.engines.progress import ProgressCallback
from stenopool_worker.engines.spectrogram import FRAME_LENGTH
from stenopool_worker.engines.spectrogram_graph import mel_power, whisper_scaled
from stenopool_worker.engines.tensors import CheckpointTensors, Weights

_FREQUENCIES = 257
_ROWS: TensorType = np.float32, [None, None]
_FRAMES: TensorType = np.float32, [None, None, None]


def convert(source: Path, target: Path, advance: ProgressCallback) -> None:
    """Write the graphs for both devices, so that one model cache serves every kind of worker."""
    config = copy_configuration(source, target, GRANITE.model_type, "Granite CTC")["encoder_config"]
    weights = CheckpointTensors(source)
    _write_graph(weights, config, target / GRAPH_FILES["cpu"], False, lambda share: advance(share / 2))
    _write_graph(weights, config, target / GRAPH_FILES["cuda"], True, lambda share: advance(0.5 + share / 2))
    head = ConformerGraph(weights, target / HEAD_FILE, half=False)
    head.save({"frames": _ROWS}, {head.add("LogSoftmax", head.linear("frames", "encoder.out")): _ROWS})


def _write_graph(
    weights: Weights, config: dict[str, Any], path: Path, half: bool, advance: ProgressCallback
) -> None:
    """Write a graph from samples to each frame's best token, its log probability, and the frame itself."""
    graph, layers = _Encoder(weights, config, path, half), config["num_hidden_layers"]
    x = graph.linear(graph.cast(graph.features(), graph.dtype), "encoder.input_linear")
    for number in range(layers):
        x = graph.layer(x, f"encoder.layers.{number}", halves=number in config["subsample_layers"])
        if number + 1 == layers // 2:  # The second half of the layers sees the first half's guesses.
            guesses = graph.add("Softmax", graph.linear(x, "encoder.out", normed=True))
            x = graph.add("Add", x, graph.linear(guesses, "encoder.out_mid"))
        advance((number + 1) / layers)
    log_probs = graph.add("LogSoftmax", graph.cast(graph.linear(x, "encoder.out", normed=True), np.float32))
    allowed = graph.add("Add", log_probs, graph.reshape("penalties", 0, 1, -1))
    outputs: dict[str, TensorType] = {
        graph.add("ArgMax", allowed, axis=2, keepdims=0): (np.int64, [None, None]),
        graph.add("ReduceMax", allowed, np.array([2]), keepdims=0): _ROWS,
        graph.cast(x, np.float32): _FRAMES,
    }
    graph.save({"samples": _ROWS, "lengths": (np.int64, [None]), "penalties": _ROWS}, outputs)


def _htk_filters(bands: int) -> NDArray[np.floating]:
    """Return triangular filters that are evenly spaced on HTK's mel scale, with no normalisation."""
    edges = 700 * np.expm1(np.linspace(0, np.log1p(SAMPLE_RATE / 2 / 700), bands + 2))
    frequencies = np.linspace(0, SAMPLE_RATE / 2, _FREQUENCIES)
    return np.array([np.interp(frequencies, edges[band : band + 3], [0, 1, 0]) for band in range(bands)])


class _Encoder(ConformerGraph):
    def __init__(self, weights: Weights, config: dict[str, Any], path: Path, half: bool) -> None:
        super().__init__(weights, path, half)
        self._config, self._heads, self._block = config, config["num_attention_heads"], config["context_size"]
        self._width = self._heads * config["head_dim"]
        frame = samples_in_a_frame(config)
        final = self.add("Div", self.add("Add", "lengths", np.array(frame - 1)), np.array(frame))
        # Each window has this many frames at the current layer.
        self._lengths = self.add("Mul", final, np.array(2 ** len(config["subsample_layers"])))

    def features(self) -> str:
        """Add log-mel features with their deltas, of which two frames are stacked into one."""
        bands, taper = self._config["num_mel_bins"], np.hanning(FRAME_LENGTH + 1)[:-1]
        mel = whisper_scaled(self, mel_power(self, "samples", taper, _htk_filters(bands), "reflect"))
        padded = self.add("Pad", mel, np.array([0, 1, 0, 0, 1, 0]), mode="edge")
        change = self.add("Sub", self.slice(padded, 1, 2), self.slice(padded, 1, 0, -2))
        both = self.add("Concat", mel, self.add("Mul", change, np.array(0.5, "f")), axis=2)
        return self.reshape(both, 0, -1, 4 * bands)

    def layer(self, x: str, name: str, *, halves: bool) -> str:
        x = self.add("Add", x, self.feed_forward(x, name, "feed_forward1"))
        x = self.add("Add", x, self._attention(x, name))
        mask = self.reshape(self._mask(self.size(x, 1)), 0, 1, 1, -1) if self.half else None
        convolved = self.convolution(x, name, "pointwise_lin", mask, stride=2 if halves else 1)
        if halves:
            pairs = self.reshape(x, 0, -1, 2, self._config["hidden_size"])
            x = self.add("ReduceMean", pairs, np.array([2]), keepdims=0)
            self._lengths = self.add("Div", self._lengths, np.array(2))
        x = self.add("Add", x, convolved)
        return self.norm(self.add("Add", x, self.feed_forward(x, name, "feed_forward2")), f"{name}.norm_out")

    def _attention(self, x: str, layer: str) -> str:
        """Add attention within blocks of frames, with Shaw's relative positions."""
        block, frames = np.array([self._block]), self.size(x, 1)
        missing = self.add("Mod", self.add("Neg", frames), block)
        pads = self.add("Concat", np.zeros(4, np.int64), missing, np.zeros(1, np.int64), axis=0)
        query, key, value = (
            self.reshape(self.add("Pad", each, pads), -1, self._block, self._width)
            for each in self.queries_keys_values(x, layer)
        )
        distances = self._config["max_position_embeddings"] + np.arange(self._block - 1, -self._block - 1, -1)
        keys = (
            self.weights[f"{layer}.self_attn.rel_pos_emb.weight"][distances].T
            / self._config["head_dim"] ** 0.5
        )
        by_distance = self.add("MatMul", self.by_head(query, self._heads), self.real(keys))
        scores = self.relative_shift(by_distance, self.add("Identity", block))
        mask = self.reshape(self._mask(self.add("Add", frames, missing)), -1, 1, 1, self._block)
        attended = self.attend(
            query, key, value, self.add("Add", scores, self.padding_scores(mask)), self._heads
        )
        shape = self.add("Concat", self.size(x, 0), np.array([-1, self._width]), axis=0)
        whole = self.slice(self.add("Reshape", attended, shape), 1, 0, frames)
        return self.linear(whole, f"{layer}.self_attn.o_proj")

    def _mask(self, size: str) -> str:
        return self.cast(self.is_before(size, self._lengths), self.dtype)
