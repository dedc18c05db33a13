"""This module builds the graphs that run on a GPU, with convolutions that need no cuDNN.

ONNX Runtime keeps cuDNN's plan only for a convolution's last shape, and a new plan takes a fifth of a second.
Every change of an inference batch's size would then cost seconds, which is far more than the batch does.
"""

from functools import reduce
from itertools import product
from pathlib import Path

import numpy as np
import onnx

from stenopool_worker.engines.onnx_graph import GraphBuilder, types_of


def without_convolutions(path: Path) -> bytes:
    """Return a saved graph as a GPU should run it."""
    graph, saved = CardGraphBuilder(), onnx.load(path, load_external_data=False).graph
    inputs = types_of(saved.input)
    outputs = graph.include(path, graph.unrolled, **{name: name for name in inputs})
    return graph.serialized(inputs, dict(zip(outputs, types_of(saved.output).values(), strict=True)))


class CardGraphBuilder(GraphBuilder):
    def unrolled(self, node: onnx.NodeProto) -> str | None:
        """Add a 2-D convolution, depthwise or full, as products of shifted copies of its input."""
        if node.op_type != "Conv":
            return None
        x, kernel, bias = node.input
        given = {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute}
        channels, _, *size = self.shape_of_constant(kernel)
        taps = self._taps(x, size, given.get("pads", [0] * 4), given.get("strides", [1, 1]))
        by_tap = self.reshape(self.transpose(kernel, 0, 2, 3, 1), channels, -1)
        y = self._depthwise(taps, by_tap) if given.get("group", 1) > 1 else self._full(taps, by_tap)
        return self.add("Add", y, self.reshape(bias, -1, 1, 1))

    def _taps(self, x: str, size: list[int], pads: list[int], strides: list[int]) -> list[str]:
        """Add, for each place in the kernel, the inputs that it meets."""
        if any(pads):
            x = self.add("Pad", x, np.array([0, 0, *pads[:2], 0, 0, *pads[2:]]))
        taps = []
        for place in map(np.array, product(*map(range, size))):
            stops = place + 1 - size
            stops[stops == 0] = np.iinfo(np.int32).max
            taps.append(self.add("Slice", x, place, stops, np.array([2, 3]), np.array(strides)))
        return [x] if size == strides == [1, 1] else taps

    def _depthwise(self, taps: list[str], by_tap: str) -> str:
        weights = (self.reshape(self.slice(by_tap, 1, n, n + 1), -1, 1, 1) for n in range(len(taps)))
        terms = (self.add("Mul", tap, weight) for tap, weight in zip(taps, weights, strict=True))
        return reduce(lambda total, term: self.add("Add", total, term), terms)

    def _full(self, taps: list[str], by_tap: str) -> str:
        stacked = self.add("Concat", *taps, axis=1) if taps[1:] else taps[0]
        shape = self.add("Concat", np.array([0, 0]), self.add("Shape", stacked, start=2), axis=0)
        return self.add("Reshape", self.add("MatMul", by_tap, self.reshape(stacked, 0, 0, -1)), shape)
