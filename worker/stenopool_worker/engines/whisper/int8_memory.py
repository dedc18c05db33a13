"""This module turns the decoder's graphs into ones that keep cross-attention's keys and values in int8.

For each token the decoder reads all of them, and waits on memory for that.
"""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx

from stenopool_worker.engines.onnx_graph import LARGEST_WEIGHT, GraphBuilder, TensorType, types_of

_FLOATS: TensorType = np.float32, [None] * 5
_BYTES: TensorType = np.int8, [None] * 5
_TINY, _MIDDLE = np.array(1e-9, np.float32), 128


def memory_graph(path: Path) -> bytes:
    """Return the graph that turns one window's encoding into the parts of each layer's memory."""
    graph, outputs = _Graph(), dict[str, TensorType]()
    # Reducing and transposing are slow in five dimensions, so the heads are parted only after rounding.
    made = graph.include(
        path, lambda node: node.input[0] if node.op_type == "Transpose" else None, encodings="encodings"
    )
    for keys, values in zip(made[::2], made[1::2], strict=True):
        # A softmax does not notice the keys' mean. That of the values is added back, and so also stands
        # for the many values whose shares are too small to survive rounding.
        heads = graph.size(keys, 3)
        whole_keys, key_scales, _ = graph.centred_bytes(keys)
        whole_keys = graph.by_head(graph.transpose(whole_keys, 1, 0), heads, -1, graph.size(keys, 1))
        sums = graph.add("ReduceSum", graph.cast(whole_keys, np.float32), np.array([3]))
        offsets = graph.add("Mul", sums, np.array(_MIDDLE, np.float32))
        whole_values, *others = graph.centred_bytes(values)
        whole_values = graph.transpose(
            graph.add("Reshape", whole_values, graph.add("Shape", values)), 0, 3, 2, 1, 4
        )
        outputs |= {whole_keys: _BYTES, graph.by_head(key_scales, heads, 1, -1): _FLOATS, offsets: _FLOATS}
        outputs |= {whole_values: _BYTES} | {graph.by_head(each, heads, 1, -1): _FLOATS for each in others}
    return graph.serialized({"encodings": (np.float32, [1, None, None])}, outputs)


def step_graph(path: Path, part_names: Iterable[str]) -> bytes:
    """Return the graph of one step, which takes the parts of the memory as `keys0`, `values0` and so on."""
    graph, saved = _Graph(), onnx.load(path, load_external_data=False).graph
    inputs = types_of(saved.input)
    memory = [name for name in inputs if name.startswith("memory")]

    def in_int8(node: onnx.NodeProto) -> str | None:
        if node.input[-1] not in memory:
            return None
        layer, is_values = divmod(memory.index(node.input[1]), 2)
        return graph.read(node.input[0], layer) if is_values else graph.scores(node.input[0], layer)

    outputs = graph.include(path, in_int8, **{name: name for name in inputs})
    parts = {
        f"{part}{layer}": _BYTES if part in ("keys", "values") else _FLOATS
        for layer in range(len(memory) // 2)
        for part in part_names
    }
    kept = {name: kind for name, kind in inputs.items() if name not in memory}
    return graph.serialized(kept | parts, dict(zip(outputs, types_of(saved.output).values(), strict=True)))


class _Graph(GraphBuilder):
    """Only a product of one unsigned row with no zero point reads its matrix without copying it first."""

    def centred_bytes(self, x: str) -> tuple[str, str, str]:
        """Return each step's rounded differences from the mean, with the columns' scales and that mean."""
        rows = self.add("Flatten", x, axis=2)
        mean = self.add("ReduceMean", rows, np.array([0]))
        centred = self.add("Sub", rows, mean)
        scales = self._scale(self.add("Abs", centred), 0, LARGEST_WEIGHT)
        return self._rounded(centred, scales, np.array(0, np.int8)), scales, mean

    def by_head(self, x: str, heads: str, *last: int | str) -> str:
        sizes = (size if isinstance(size, str) else np.array([size]) for size in (1, heads, 1, *last))
        return self.add("Reshape", x, self.add("Concat", *sizes, axis=0))

    def scores(self, query: str, layer: int) -> str:
        scaled = self.add("Mul", query, f"key_scales{layer}")
        size = self._scale(self.add("Abs", scaled), 4, _MIDDLE - 1)
        sums = self._product(self._rounded(scaled, size, np.array(_MIDDLE, np.uint8)), f"keys{layer}")
        return self.add("Mul", self.add("Sub", sums, f"key_offsets{layer}"), size)

    def read(self, shares: str, layer: int) -> str:
        size = self._scale(shares, 4, 255)
        sums = self._product(self._rounded(shares, size, np.array(0, np.uint8)), f"values{layer}")
        centred = self.add("Mul", self.add("Mul", sums, size), f"value_scales{layer}")
        return self.add("Add", centred, f"means{layer}")

    def _scale(self, sizes: str, axis: int, largest: int) -> str:
        most = self.add("Max", self.add("ReduceMax", sizes, np.array([axis])), _TINY)
        return self.add("Div", most, np.array(largest, np.float32))

    def _rounded(self, x: str, scales: str, zero: np.ndarray) -> str:
        return self.add("QuantizeLinear", self.add("Div", x, scales), np.array(1, np.float32), zero)

    def _product(self, row: str, matrix: str) -> str:
        return self.cast(self.add("MatMulInteger", row, matrix), np.float32)
