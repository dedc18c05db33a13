"""This module builds ONNX graphs from a checkpoint's weights, with linear layers in int8 or in floats."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike, NDArray
from onnx.helper import np_dtype_to_tensor_dtype

from stenopool_worker.engines.tensors import Weights

FUSED = "com.microsoft"  # ONNX Runtime's own operators are in this domain.

Affine = tuple[NDArray[np.floating], NDArray[np.floating] | None]  # A weight, and its bias if it has one.
TensorType = tuple[DTypeLike, Sequence[int | None]]

_LAST_AXIS = np.array([-1])
# An x86 CPU without VNNI sums two products in 16 bits, which larger weights would overflow.
_LARGEST_WEIGHT = 64
_STEP, _ZERO = np.array(1 / 127, np.float32), np.array(128, np.uint8)  # The range -1 to 1 becomes a byte.
# Hadamard's matrix of order 32, which spreads one column evenly over 32.
_ROTATION = reduce(np.kron, [np.array([[1, 1], [1, -1]]) / np.sqrt(2)] * 5).astype(np.float32)
_LARGEST_INLINE_BYTES = 2**16
_ROWS_AT_ONCE = 4096


def _quantised(plain: NDArray[np.floating]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Rotate and round a weight matrix in chunks of rows, since a vocabulary's matrix is large."""
    whole, scales = np.empty(plain.shape[::-1], np.int8), np.empty(len(plain), np.float32)
    for rows in (slice(first, first + _ROWS_AT_ONCE) for first in range(0, len(plain), _ROWS_AT_ONCE)):
        weight = (plain[rows].reshape(-1, len(_ROTATION)) @ _ROTATION).reshape(-1, plain.shape[1])
        scales[rows] = np.maximum(np.abs(weight).max(axis=1), 1e-12) / _LARGEST_WEIGHT
        whole[:, rows] = np.rint(weight.T / scales[rows])
    return whole, scales


def _value_info(name: str, dtype: DTypeLike, shape: Sequence[int | None]) -> onnx.ValueInfoProto:
    return onnx.helper.make_tensor_value_info(name, np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)


class GraphBuilder:
    """A builder's methods add nodes to the graph, and return the names of their outputs.

    Large constants go straight to a file beside the graph's, so a model of any size takes little memory.
    """

    def __init__(self, path: Path) -> None:
        self._path, self._weights_path = path, path.with_suffix(".weights")
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def add(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        return self.add_with_outputs(1, operator, *inputs, **attributes)[0]

    def add_with_outputs(
        self, count: int, operator: str, *inputs: str | NDArray[Any], **attributes: Any
    ) -> list[str]:
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        outputs = [f"node{len(self._nodes)}.{number}" for number in range(count)]
        self._nodes.append(onnx.helper.make_node(operator, names, outputs, **attributes))
        return outputs

    def split(self, x: str, count: int) -> list[str]:
        return self.add_with_outputs(count, "Split", x, axis=-1, num_outputs=count)

    def reshape(self, x: str, *shape: int) -> str:
        return self.add("Reshape", x, np.array(shape))

    def transpose(self, x: str, *order: int) -> str:
        return self.add("Transpose", x, perm=order)

    def gelu(self, x: str) -> str:
        return self.add("Gelu", x, domain=FUSED)

    def float_linear(self, x: str, layers: Iterable[Affine], dtype: DTypeLike = np.float32) -> list[str]:
        products = ((self.add("MatMul", x, weight.T.astype(dtype)), bias) for weight, bias in layers)
        return [y if bias is None else self.add("Add", y, bias.astype(dtype)) for y, bias in products]

    def int8_linear(self, x: str, layers: Iterable[Affine]) -> list[str]:
        """Add linear layers that share one input.

        ONNX Runtime quantises a tensor with one scale, and a few of a Transformer's rows and columns are
        huge. So the columns are mixed by a rotation, which the weights undo. Then each row is brought to the
        same size, and scaled back after the product. No row's result depends on another row.
        """
        groups = self.add("MatMul", self.reshape(x, -1, len(_ROTATION)), _ROTATION)
        x = self.add("Reshape", groups, self.add("Shape", x))
        largest = self.add("ReduceMax", self.add("Abs", x), _LAST_AXIS)
        size = self.add("Max", largest, np.array([1e-6], np.float32))
        even, outputs = self.add("QuantizeLinear", self.add("Div", x, size), _STEP, _ZERO), []
        for plain, bias in layers:
            whole, scales = _quantised(plain)
            product = self.add("MatMulIntegerToFloat", even, whole, _STEP, scales, _ZERO, domain=FUSED)
            product = self.add("Mul", product, size)
            outputs.append(product if bias is None else self.add("Add", product, bias))
        return outputs

    def save(self, inputs: Mapping[str, TensorType], outputs: Mapping[str, TensorType]) -> None:
        given, made = ([_value_info(name, *side[name]) for name in side] for side in (inputs, outputs))
        graph = onnx.helper.make_graph(self._nodes, self._path.stem, given, made, self._constants)
        versions = [onnx.helper.make_opsetid("", 18), onnx.helper.make_opsetid(FUSED, 1)]
        onnx.save(onnx.helper.make_model(graph, opset_imports=versions, ir_version=9), self._path)

    def _constant(self, value: NDArray[Any]) -> str:
        name = f"constant{len(self._constants)}"
        if value.nbytes <= _LARGEST_INLINE_BYTES:
            self._constants.append(onnx.numpy_helper.from_array(value, name))
            return name
        with self._weights_path.open("ab") as file:
            place = {"location": self._weights_path.name, "offset": file.tell(), "length": value.nbytes}
            file.write(np.ascontiguousarray(value).data)
            file.write(bytes(-value.nbytes % 4096))  # Padding to whole pages lets the runtime map the file.
        tensor = onnx.TensorProto(
            name=name,
            dims=value.shape,
            data_type=np_dtype_to_tensor_dtype(value.dtype),
            data_location=onnx.TensorProto.EXTERNAL,
            external_data=[onnx.StringStringEntryProto(key=key, value=str(v)) for key, v in place.items()],
        )
        self._constants.append(tensor)
        return name


class TransformerGraph(GraphBuilder):
    """This builder adds int8 layers by their names in a checkpoint, which all begin with the prefix."""

    def __init__(self, path: Path, weights: Weights, prefix: str) -> None:
        super().__init__(path)
        self._weights, self._prefix = weights, prefix

    def parameters(self, name: str) -> list[NDArray[np.float32]]:
        return [self._weights[f"{self._prefix}.{name}.{part}"] for part in ("weight", "bias")]

    def norm(self, x: str, name: str, **attributes: Any) -> str:
        return self.add("LayerNormalization", x, *self.parameters(name), **attributes)

    def linear(self, x: str, *names: str) -> list[str]:
        return self.int8_linear(x, map(self._affine, names))

    def _affine(self, name: str) -> Affine:
        layer = f"{self._prefix}.{name}"
        return self._weights[f"{layer}.weight"], self._weights.get(f"{layer}.bias")
