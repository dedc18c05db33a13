"""This module builds Parakeet's decoder as ONNX graphs, which each take one step.

The predictor and the joint network are in int8, for a CPU. A GPU gets a whole greedy step as one float graph.
"""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from stenopool_worker.engines.onnx_graph import Affine, GraphBuilder, TensorType
from stenopool_worker.engines.tensors import Weights

_Linear = Callable[[str, Iterable[Affine]], list[str]]
_INTEGERS, _FLOATS = (np.int64, [None]), (np.float32, [None])


def write_predictor(weights: Weights, config: dict[str, Any], path: Path) -> None:
    """Write the LSTM, which turns the last token and its memory into a prediction and a new memory."""
    graph = GraphBuilder(path)
    prediction, memory = _predictor(graph, graph.int8_linear, weights, config)
    memories = _memories(config)
    graph.save({"token": _INTEGERS, "memory": memories}, {prediction: _rows(config), memory: memories})


def write_joint(weights: Weights, config: dict[str, Any], path: Path) -> None:
    """Write the joint network, which scores the tokens and the durations from a frame and a prediction."""
    graph = GraphBuilder(path)
    logits = _joint(graph, graph.int8_linear, weights, config, "prediction")
    outputs = {graph.add("LogSoftmax", scores): (np.float32, [None, None]) for scores in logits}
    graph.save({"frame": _rows(config), "prediction": _rows(config)}, outputs)


def write_greedy_step(weights: Weights, config: dict[str, Any], path: Path) -> None:
    """Write the predictor, the joint network and the choice of a token, so that little data leaves the GPU.

    The outputs are each row's best token, that token's log probability, its best duration and its new memory.
    """
    graph = GraphBuilder(path)
    prediction, memory = _predictor(graph, graph.float_linear, weights, config)
    tokens, durations = _joint(graph, graph.float_linear, weights, config, prediction)
    allowed = graph.add("Add", graph.add("LogSoftmax", tokens), "penalties")
    graph.save(
        {"token": _INTEGERS, "memory": _memories(config), "frame": _rows(config), "penalties": _FLOATS},
        {
            graph.add("ArgMax", allowed, axis=1, keepdims=0): _INTEGERS,
            graph.add("ReduceMax", allowed, np.array([1]), keepdims=0): _FLOATS,
            graph.add("ArgMax", durations, axis=1, keepdims=0): _INTEGERS,
            memory: _memories(config),
        },
    )


def _predictor(graph: GraphBuilder, linear: _Linear, weights: Weights, config: dict[str, Any]) -> list[str]:
    x = graph.add("Gather", weights["decoder.embedding.weight"], "token")
    memory, remembered = graph.split("memory", 2 * config["num_decoder_layers"]), []
    for layer, (hidden, cell) in enumerate(zip(memory[::2], memory[1::2], strict=True)):
        weight = np.hstack([weights[f"decoder.lstm.weight_{side}_l{layer}"] for side in ("ih", "hh")])
        bias = weights[f"decoder.lstm.bias_ih_l{layer}"] + weights[f"decoder.lstm.bias_hh_l{layer}"]
        (gates,) = linear(graph.add("Concat", x, hidden, axis=-1), [(weight, bias)])
        take, keep, new, show = graph.split(gates, 4)
        taken = graph.add("Mul", graph.add("Sigmoid", take), graph.add("Tanh", new))
        cell = graph.add("Add", graph.add("Mul", graph.add("Sigmoid", keep), cell), taken)
        x = graph.add("Mul", graph.add("Sigmoid", show), graph.add("Tanh", cell))
        remembered += [x, cell]
    projector = weights["decoder.decoder_projector.weight"], weights["decoder.decoder_projector.bias"]
    return [*linear(x, [projector]), graph.add("Concat", *remembered, axis=-1)]


def _joint(
    graph: GraphBuilder, linear: _Linear, weights: Weights, config: dict[str, Any], prediction: str
) -> list[str]:
    weight, bias, tokens = weights["joint.head.weight"], weights["joint.head.bias"], config["vocab_size"]
    x = graph.add("Relu", graph.add("Add", "frame", prediction))
    return linear(x, [(weight[:tokens], bias[:tokens]), (weight[tokens:], bias[tokens:])])


def _rows(config: dict[str, Any]) -> TensorType:
    return np.float32, [None, config["decoder_hidden_size"]]


def _memories(config: dict[str, Any]) -> TensorType:
    return np.float32, [None, 2 * config["num_decoder_layers"] * config["decoder_hidden_size"]]
