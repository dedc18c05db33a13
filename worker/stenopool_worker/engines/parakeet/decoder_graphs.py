"""This module builds the two halves of Parakeet's decoder as int8 ONNX graphs, which each take one step."""

from pathlib import Path
from typing import Any

import numpy as np

from stenopool_worker.engines.onnx_graph import GraphBuilder
from stenopool_worker.engines.tensors import Weights


def write_predictor(weights: Weights, config: dict[str, Any], path: Path) -> None:
    """Write the LSTM. It takes the last token and its memory, and gives a prediction and its new memory."""
    graph, layers, width = GraphBuilder(path), config["num_decoder_layers"], config["decoder_hidden_size"]
    x = graph.add("Gather", weights["decoder.embedding.weight"], "token")
    memory, remembered = graph.split("memory", 2 * layers), []
    for layer, (hidden, cell) in enumerate(zip(memory[::2], memory[1::2], strict=True)):
        weight = np.hstack([weights[f"decoder.lstm.weight_{side}_l{layer}"] for side in ("ih", "hh")])
        bias = weights[f"decoder.lstm.bias_ih_l{layer}"] + weights[f"decoder.lstm.bias_hh_l{layer}"]
        (gates,) = graph.int8_linear(graph.add("Concat", x, hidden, axis=-1), [(weight, bias)])
        take, keep, new, show = graph.split(gates, 4)
        taken = graph.add("Mul", graph.add("Sigmoid", take), graph.add("Tanh", new))
        cell = graph.add("Add", graph.add("Mul", graph.add("Sigmoid", keep), cell), taken)
        x = graph.add("Mul", graph.add("Sigmoid", show), graph.add("Tanh", cell))
        remembered += [x, cell]
    projector = weights["decoder.decoder_projector.weight"], weights["decoder.decoder_projector.bias"]
    (prediction,), rows = graph.int8_linear(x, [projector]), (np.float32, [None, 2 * layers * width])
    graph.save(
        {"token": (np.int64, [None]), "memory": rows},
        {prediction: (np.float32, [None, width]), graph.add("Concat", *remembered, axis=-1): rows},
    )


def write_joint(weights: Weights, config: dict[str, Any], path: Path) -> None:
    """Write the joint network. From a frame and a prediction, it scores the tokens and the durations."""
    graph, tokens = GraphBuilder(path), config["vocab_size"]
    weight, bias = weights["joint.head.weight"], weights["joint.head.bias"]
    x = graph.add("Relu", graph.add("Add", "frame", "prediction"))
    logits = graph.int8_linear(x, [(weight[:tokens], bias[:tokens]), (weight[tokens:], bias[tokens:])])
    rows = np.float32, [None, config["decoder_hidden_size"]]
    outputs = {graph.add("LogSoftmax", scores): (np.float32, [None, None]) for scores in logits}
    graph.save({"frame": rows, "prediction": rows}, outputs)
