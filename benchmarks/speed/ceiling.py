"""Compare the int8 arithmetic that Parakeet does in a whole run with the most that these cores can do."""

import argparse
import json
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from math import prod
from pathlib import Path
from statistics import median

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from benchmarks.contenders import PRODUCT, hardware, print_table, recordings, run
from stenopool.settings import read_settings
from stenopool_cli.benchmark.workload import prepare_workload
from stenopool_worker.audio.samples import from_pcm
from stenopool_worker.engines.device import usable_cores
from stenopool_worker.engines.parakeet.files import ENCODER_FILES
from stenopool_worker.engines.registry import fetch_model
from stenopool_worker.engines.spectrogram import HOP

_ROWS, _WIDTH, _COLUMNS = 1500, 512, 2048
_REPEATS = 500
_MODEL = "parakeet"
_HEADER = ["× real time", "WER %", "Peak GB", "Its int8 GOP/s", "The ceiling", "Its share of that"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("places", nargs="+", type=Path, help="Folders or files, with references.")
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    files = recordings(given.places)
    operations = _encoder_operations(files)
    rounds = [(_ceiling(), run(PRODUCT, files, _MODEL, words=True)) for _ in range(given.rounds)]
    ceilings, runs = zip(*rounds, strict=True)
    shares = sorted(operations / own.seconds / ceiling for ceiling, own in rounds)
    seconds = median(own.seconds for own in runs)
    row = [
        f"{runs[0].audio_seconds / seconds:.1f}",
        f"{median(own.score.wer for own in runs):.2f}",
        f"{median(own.peak_bytes for own in runs) / 1e9:.2f}",
        round(operations / seconds / 1e9),
        round(median(ceilings) / 1e9),
        f"{median(shares):.0%} ({shares[0]:.0%} to {shares[-1]:.0%})",
    ]
    print(f"{_MODEL} on {hardware()}. Medians of {given.rounds} rounds.\n")
    print_table(_HEADER, [row])


def _encoder_operations(files: Sequence[Path]) -> int:
    """Count a multiplication and an addition for each of the encoder's int8 weights and each frame."""
    settings = read_settings()
    folder = fetch_model(settings, _MODEL)
    graph = onnx.load(folder / ENCODER_FILES["cpu"], load_external_data=False).graph
    tables = (each.dims for each in graph.initializer if each.data_type == onnx.TensorProto.INT8)
    weights = sum(prod(dims) for dims in tables if len(dims) == 2)  # The others hold positions.
    frame = HOP * json.loads((folder / "config.json").read_bytes())["encoder_config"]["subsampling_factor"]
    windows = prepare_workload(files, settings.model_cache, sys.maxsize).windows
    return 2 * weights * sum(len(from_pcm(window.pcm)) // frame for window in windows)


def _ceiling() -> float:
    """Return the operations a second of one int8 product, which stays in the caches, on every core."""
    x = helper.make_tensor_value_info("x", onnx.TensorProto.UINT8, None)
    y = helper.make_tensor_value_info("y", onnx.TensorProto.INT32, None)
    weights = numpy_helper.from_array(np.ones((_WIDTH, _COLUMNS), np.int8), "w")
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["x", "w"], ["y"])], "product", [x], [y], [weights]
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    given, count = {"x": np.ones((_ROWS, _WIDTH), np.uint8)}, _REPEATS * usable_cores()
    started = time.perf_counter()
    with ThreadPoolExecutor(usable_cores()) as pool:
        list(pool.map(lambda _: len(session.run(None, given)), range(count)))
    return count * 2 * _ROWS * _WIDTH * _COLUMNS / (time.perf_counter() - started)


if __name__ == "__main__":
    main()
