"""This module builds Whisper's encoder as an int8 ONNX graph, whose fused attention suits a CPU."""

from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

_FUSED = "com.microsoft"
_LAST_AXIS = np.array([-1])
# Without VNNI, x86 adds two products in 16 bits. Larger weights would overflow there.
_LARGEST_WEIGHT = 64
# Hadamard's matrix of order 32, which spreads one column evenly over 32.
_ROTATION = reduce(np.kron, [np.array([[1, 1], [1, -1]]) / np.sqrt(2)] * 5).astype(np.float32)


def write_encoder(weights: Mapping[str, NDArray[np.float32]], layers: int, heads: int, path: Path) -> None:
    """Write the graph.

    It computes only the steps in its input `kept`, and `stand_ins` says which of them serves for each step.
    """
    graph = _Graph(weights)
    x = graph.gelu(graph.add("Conv", "features", *graph.affine("conv1"), pads=[1, 1]))
    x = graph.gelu(graph.add("Conv", x, *graph.affine("conv2"), pads=[1, 1], strides=[2]))
    x = graph.add("Transpose", x, perm=[0, 2, 1])
    x = graph.add("Gather", graph.add("Add", x, graph.affine("embed_positions")[0]), "kept", axis=1)
    for layer in (f"layers.{number}" for number in range(layers)):
        normed = graph.norm(x, f"{layer}.self_attn_layer_norm")
        query, *memory = graph.linear(normed, *(f"{layer}.self_attn.{part}_proj" for part in "qkv"))
        whole = map(graph.all_steps, memory)
        attended = graph.add("MultiHeadAttention", query, *whole, num_heads=heads, domain=_FUSED)
        x = graph.add("Add", x, *graph.linear(attended, f"{layer}.self_attn.out_proj"))
        wide = graph.gelu(*graph.linear(graph.norm(x, f"{layer}.final_layer_norm"), f"{layer}.fc1"))
        x = graph.add("Add", x, *graph.linear(wide, f"{layer}.fc2"))
    graph.save(graph.all_steps(graph.norm(x, "layer_norm")), path)


class _Graph:
    """This builds a graph. Each method adds nodes, and returns the name of their output."""

    def __init__(self, weights: Mapping[str, NDArray[np.float32]]) -> None:
        self._weights = weights
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def add(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        output = f"node{len(self._nodes)}"
        self._nodes.append(onnx.helper.make_node(operator, names, [output], **attributes))
        return output

    def affine(self, name: str) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        weight = self._weights[f"encoder.{name}.weight"]
        bias = self._weights.get(f"encoder.{name}.bias", np.zeros(len(weight)))
        return weight.astype(np.float32), bias.astype(np.float32)

    def all_steps(self, x: str) -> str:
        return self.add("Gather", x, "stand_ins", axis=1)

    def gelu(self, x: str) -> str:
        return self.add("Gelu", x, domain=_FUSED)

    def norm(self, x: str, name: str) -> str:
        return self.add("LayerNormalization", x, *self.affine(name))

    def linear(self, x: str, *names: str) -> list[str]:
        """Add int8 linear layers that share one input.

        ONNX Runtime quantises a tensor with one scale, and a few of Whisper's rows and columns are huge. So
        the columns are mixed by a rotation, which the weights undo. Then each row is brought to the same
        size, and scaled back after the product.
        """
        groups = self.add("MatMul", self.add("Reshape", x, np.array([-1, len(_ROTATION)])), _ROTATION)
        x = self.add("Reshape", groups, self.add("Shape", x))
        largest = self.add("ReduceMax", self.add("Abs", x), _LAST_AXIS)
        size = self.add("Max", largest, np.array([1e-6], np.float32))
        even, outputs = self.add("Div", x, size), []
        for plain, bias in map(self.affine, names):
            weight = (plain.reshape(-1, len(_ROTATION)) @ _ROTATION).reshape(plain.shape)
            scales = np.maximum(np.abs(weight).max(axis=1), 1e-12) / _LARGEST_WEIGHT
            whole = np.rint(weight.T / scales).astype(np.int8)
            product = self.add("DynamicQuantizeMatMul", even, whole, scales, domain=_FUSED)
            outputs.append(self.add("Add", self.add("Mul", product, size), bias))
        return outputs

    def save(self, output: str, path: Path) -> None:
        end, real, whole = onnx.helper.make_tensor_value_info, onnx.TensorProto.FLOAT, onnx.TensorProto.INT64
        width, bins, _ = self._weights["encoder.conv1.weight"].shape
        steps = len(self._weights["encoder.embed_positions.weight"])
        inputs = [end("features", real, [1, bins, 2 * steps]), end("kept", whole, [None])]
        inputs.append(end("stand_ins", whole, [steps]))
        outputs = [end(output, real, [1, steps, width])]
        graph = onnx.helper.make_graph(self._nodes, "encoder", inputs, outputs, self._constants)
        versions = [onnx.helper.make_opsetid("", 18), onnx.helper.make_opsetid(_FUSED, 1)]
        onnx.save(onnx.helper.make_model(graph, opset_imports=versions, ir_version=9), path)

    def _constant(self, value: NDArray[Any]) -> str:
        self._constants.append(onnx.numpy_helper.from_array(value, f"constant{len(self._constants)}"))
        return self._constants[-1].name
