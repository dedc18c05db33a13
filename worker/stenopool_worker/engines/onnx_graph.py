"""This module builds ONNX graphs from a checkpoint's weights, with linear layers in int8 or in floats."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike, NDArray
from onnx.helper import np_dtype_to_tensor_dtype, tensor_dtype_to_np_dtype

from stenopool_worker.engines.tensors import Weights

FUSED = "com.microsoft"  # ONNX Runtime's own operators are in this domain.

Affine = tuple[NDArray[np.floating], NDArray[np.floating] | None]  # A weight, and its bias if it has one.
TensorType = tuple[DTypeLike, Sequence[int | None]]
Tensors = Mapping[str, TensorType]

_LAST_AXIS = np.array([-1])
# An x86 CPU without VNNI sums two products in 16 bits, which larger weights would overflow.
LARGEST_WEIGHT = 64
_STEP, _ZERO = np.array(1 / 127, np.float32), np.array(128, np.uint8)  # The range -1 to 1 becomes a byte.
_LARGEST_INLINE_BYTES = 2**16
_ROWS_AT_ONCE = 4096


def hadamard(order: int) -> NDArray[np.float32]:
    """Return Hadamard's matrix, which spreads one column evenly over so many. The order is a power of 2."""
    pair = np.array([[1, 1], [1, -1]]) / np.sqrt(2)
    return np.asarray(reduce(np.kron, [pair] * (order.bit_length() - 1)), np.float32)


def _quantised(
    plain: NDArray[np.floating], rotation: NDArray[np.float32]
) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Rotate and round a weight matrix in chunks of rows, since a vocabulary's matrix is large."""
    whole, scales = np.empty(plain.shape[::-1], np.int8), np.empty(len(plain), np.float32)
    for rows in (slice(first, first + _ROWS_AT_ONCE) for first in range(0, len(plain), _ROWS_AT_ONCE)):
        weight = (plain[rows].reshape(-1, len(rotation)) @ rotation).reshape(-1, plain.shape[1])
        scales[rows] = np.maximum(np.abs(weight).max(axis=1), 1e-12) / LARGEST_WEIGHT
        whole[:, rows] = np.rint(weight.T / scales[rows])
    return whole, scales


def _value_info(name: str, dtype: DTypeLike, shape: Sequence[int | None]) -> onnx.ValueInfoProto:
    return onnx.helper.make_tensor_value_info(name, np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)


def types_of(values: Iterable[onnx.ValueInfoProto]) -> dict[str, TensorType]:
    """Return the types of a saved graph's inputs or outputs, by their names."""
    return {
        name: (
            tensor_dtype_to_np_dtype(tensor.elem_type),
            [size.dim_value or None for size in tensor.shape.dim],
        )
        for name, tensor in ((value.name, value.type.tensor_type) for value in values)
    }


class GraphBuilder:
    """A builder's methods add nodes to the graph, and return the names of their outputs.

    Large constants go straight to a file beside the graph's, so a model of any size takes little memory.
    A graph with no path is only built in memory.
    """

    rotation = hadamard(32)  # A smaller order is quicker, and spreads a layer's outliers less.

    def __init__(self, path: Path | None = None, prefix: str = "") -> None:
        self._path, self._name_prefix = path, prefix
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def add(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        return self.add_with_outputs(1, operator, *inputs, **attributes)[0]

    def add_with_outputs(
        self, count: int, operator: str, *inputs: str | NDArray[Any], **attributes: Any
    ) -> list[str]:
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        outputs = [f"{self._name_prefix}node{len(self._nodes)}.{number}" for number in range(count)]
        self._nodes.append(onnx.helper.make_node(operator, names, outputs, **attributes))
        return outputs

    def split(self, x: str, count: int) -> list[str]:
        return self.add_with_outputs(count, "Split", x, axis=-1, num_outputs=count)

    def reshape(self, x: str, *shape: int) -> str:
        return self.add("Reshape", x, np.array(shape))

    def transpose(self, x: str, *order: int) -> str:
        return self.add("Transpose", x, perm=order)

    def slice(self, x: str, axis: int, first: int | str, stop: int | str | None = None) -> str:
        """Add `x[first:stop]` along an axis. A bound may be a tensor of one element."""
        bounds = first, np.iinfo(np.int32).max if stop is None else stop, axis
        return self.add(
            "Slice", x, *(bound if isinstance(bound, str) else np.array([bound]) for bound in bounds)
        )

    def cast(self, x: str, dtype: DTypeLike) -> str:
        return self.add("Cast", x, to=np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def size(self, x: str, axis: int) -> str:
        """Add a tensor whose one element is the size of `x` along an axis."""
        return self.add("Shape", x, start=axis, end=axis + 1)

    def shape_of_constant(self, name: str) -> list[int]:
        return list(next(constant for constant in self._constants if constant.name == name).dims)

    def is_before(self, size: str, lengths: str) -> str:
        """Add a mask shaped (rows, size), which is true within each row's length."""
        places = self.add("Range", np.array(0), self.add("Squeeze", size), np.array(1))
        return self.add("Less", places, self.reshape(lengths, -1, 1))

    def include(
        self,
        path: Path,
        replace: Callable[[onnx.NodeProto], str | None] = lambda node: None,
        /,
        **inputs: str,
    ) -> list[str]:
        """Add a saved graph's nodes, and return its outputs. Its large weights stay in their file.

        `replace` may add other nodes in place of one, and then returns their output.
        """
        saved = onnx.load(path, load_external_data=False).graph

        def renamed(name: str) -> str:
            return name and inputs.get(name, f"{path.stem}.{name}")

        for constant in saved.initializer:
            constant.name = renamed(constant.name)
        self._constants += saved.initializer
        for node in saved.node:
            node.input[:], node.output[:] = list(map(renamed, node.input)), list(map(renamed, node.output))
            other = replace(node)
            self._nodes.append(onnx.helper.make_node("Identity", [other], node.output) if other else node)
        return [renamed(output.name) for output in saved.output]

    def loop(self, body: "GraphBuilder", inputs: Tensors, outputs: Tensors, *given: str) -> list[str]:
        """Add ONNX's Loop. The body's constants move to this graph, where the runtime loads them once."""
        self._constants, body._constants = self._constants + body._constants, []
        return self.add_with_outputs(len(outputs) - 1, "Loop", *given, body=body._graph(inputs, outputs))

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
        x = self._rotated(x)
        largest = self.add("ReduceMax", self.add("Abs", x), _LAST_AXIS)
        size = self.add("Max", largest, np.array([1e-6], np.float32))
        even, outputs = self.add("QuantizeLinear", self.add("Div", x, size), _STEP, _ZERO), []
        for plain, bias in layers:
            whole, scales = _quantised(plain, self.rotation)
            product = self.add("MatMulIntegerToFloat", even, whole, _STEP, scales, _ZERO, domain=FUSED)
            product = self.add("Mul", product, size)
            outputs.append(product if bias is None else self.add("Add", product, bias))
        return outputs

    def int8_linear_of_even_rows(self, x: str, layers: Iterable[Affine]) -> list[str]:
        """Add linear layers whose input's rows are alike in size, so that one scale serves them all.

        The product then scales and adds its bias itself, which saves two passes over each output.
        """
        whole_x, scale, zero = self.add_with_outputs(3, "DynamicQuantizeLinear", self._rotated(x))
        products = ((*_quantised(w, self.rotation), "" if bias is None else bias) for w, bias in layers)
        return [
            self.add("MatMulIntegerToFloat", whole_x, whole, scale, scales, zero, "", bias, domain=FUSED)
            for whole, scales, bias in products
        ]

    def _rotated(self, x: str) -> str:
        groups = self.add("MatMul", self.reshape(x, -1, len(self.rotation)), self.rotation)
        return self.add("Reshape", groups, self.add("Shape", x))

    def save(self, inputs: Tensors, outputs: Tensors) -> None:
        assert self._path
        self._path.write_bytes(self.serialized(inputs, outputs))

    def serialized(self, inputs: Tensors, outputs: Tensors) -> bytes:
        versions = [onnx.helper.make_opsetid("", 18), onnx.helper.make_opsetid(FUSED, 1)]
        model = onnx.helper.make_model(self._graph(inputs, outputs), opset_imports=versions, ir_version=9)
        return bytes(model.SerializeToString())

    def _graph(self, inputs: Tensors, outputs: Tensors) -> onnx.GraphProto:
        given, made = ([_value_info(name, *side[name]) for name in side] for side in (inputs, outputs))
        return onnx.helper.make_graph(self._nodes, "graph", given, made, self._constants)

    def _constant(self, value: NDArray[Any]) -> str:
        name = f"{self._name_prefix}constant{len(self._constants)}"
        if not self._path or value.nbytes <= _LARGEST_INLINE_BYTES:
            self._constants.append(onnx.numpy_helper.from_array(value, name))
            return name
        with (weights_path := self._path.with_suffix(".weights")).open("ab") as file:
            place = {"location": weights_path.name, "offset": file.tell(), "length": value.nbytes}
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
