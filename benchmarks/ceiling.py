"""The arithmetic that these cores can do at best: one of base's matrix products, on all of them at once."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper

from benchmarks.contenders import hardware, print_table
from stenopool_worker.engines.device import usable_cores

_ROWS, _WIDTH, _COLUMNS = 1500, 512, 2048
_REPEATS = 200
_PRODUCTS = {
    "int8": ("MatMulInteger", "uint8", "int8", "int32"),
    "float32": ("MatMul", "float32", "float32", "float32"),
}


def main() -> None:
    print(f"ONNX Runtime on {hardware()}.\n")
    print_table(["Product", "GOP/s"], [[name, round(_gops(*kinds))] for name, kinds in _PRODUCTS.items()])


def _gops(operator: str, left: str, right: str, result: str) -> float:
    x, y = (
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(kind)), None)
        for name, kind in (("x", left), ("y", result))
    )
    weights = numpy_helper.from_array(np.ones((_WIDTH, _COLUMNS), right), "w")
    graph = helper.make_graph([helper.make_node(operator, ["x", "w"], ["y"])], "product", [x], [y], [weights])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    given, count = {"x": np.ones((_ROWS, _WIDTH), left)}, _REPEATS * usable_cores()
    started = time.perf_counter()
    with ThreadPoolExecutor(usable_cores()) as pool:
        list(pool.map(lambda _: len(session.run(None, given)), range(count)))
    return count * 2 * _ROWS * _WIDTH * _COLUMNS / (time.perf_counter() - started) / 1e9


if __name__ == "__main__":
    main()
