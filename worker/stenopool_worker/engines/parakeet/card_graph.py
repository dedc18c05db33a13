"""This module joins Parakeet's parts into one graph for a GPU, from samples to tokens.

The parts are joined when the model is loaded, so that a change here needs no new download.
"""

from pathlib import Path
from typing import Any

import numpy as np

from stenopool_worker.engines.conformer.card_builder import CardGraphBuilder
from stenopool_worker.engines.onnx_graph import GraphBuilder, TensorType
from stenopool_worker.engines.parakeet import features
from stenopool_worker.engines.parakeet.files import ENCODER_FILES, GREEDY_STEP_FILE
from stenopool_worker.engines.spectrogram import HOP
from stenopool_worker.engines.spectrogram_graph import mel_power

_INTEGERS, _FLOATS, _ROWS = (np.int64, [None]), (np.float32, [None]), (np.float32, [None, None])
_ONE = np.array(1)


def card_graph(folder: Path, config: dict[str, Any]) -> bytes:
    """Return a graph that gives each step's token, frame, duration and log probability.

    Its last two outputs are the encoder's frames and their number, for a search on the CPU.
    """
    graph, encoder = CardGraphBuilder(), config["encoder_config"]
    count = graph.add("Max", graph.add("Div", "lengths", np.array(HOP)), np.array(features.FEWEST_FRAMES))
    mel, mask = _features(graph, count, encoder["num_mel_bins"])
    mel, mask = (graph.add("Unsqueeze", x, np.array([1])) for x in (mel, graph.cast(mask, np.float16)))
    (frames,) = graph.include(folder / ENCODER_FILES["cuda"], graph.unrolled, features=mel, mask=mask)
    factor = np.array(encoder["subsampling_factor"])
    count = graph.add("Div", graph.add("Add", count, np.array(factor - 1)), factor)
    steps = [graph.transpose(column, 1, 0) for column in _greedy_loop(graph, folder, config, frames, count)]
    types: list[TensorType] = [*[(np.int64, [None, None])] * 3, _ROWS, (np.float32, [None] * 3), _INTEGERS]
    inputs = {"samples": _ROWS, "lengths": _INTEGERS, "penalties": _ROWS}
    return graph.serialized(inputs, dict(zip([*steps, frames, count], types, strict=True)))


def _features(graph: GraphBuilder, count: str, bins: int) -> tuple[str, str]:
    """Add the features of `MelFeatures`, and the mask that is 1 for each window's own frames."""
    before = graph.add("Pad", graph.slice("samples", 1, 0, -1), np.array([0, 1, 0, 0]))
    audio = graph.add("Sub", "samples", graph.add("Mul", before, np.array(features.PRE_EMPHASIS, "f")))
    audio = graph.add("Where", graph.is_before(graph.size(audio, 1), "lengths"), audio, np.array(0, "f"))
    power = mel_power(graph, audio, features.TAPER, features.mel_filters(bins), "constant")
    mel = graph.add("Log", graph.add("Add", power, np.array(features.LEAST_POWER, "f")))
    mask = graph.cast(graph.reshape(graph.is_before(graph.size(mel, 1), count), 0, 0, 1), np.float32)
    number, over_frames = graph.cast(graph.reshape(count, -1, 1, 1), np.float32), np.array([1])
    mean = graph.add("Div", graph.add("ReduceSum", graph.add("Mul", mel, mask), over_frames), number)
    mel = graph.add("Mul", graph.add("Sub", mel, mean), mask)
    squares = graph.add("ReduceSum", graph.add("Mul", mel, mel), over_frames)
    deviation = graph.add("Sqrt", graph.add("Div", squares, graph.add("Sub", number, np.array(1, "f"))))
    return graph.add("Div", mel, graph.add("Add", deviation, np.array(features.LEAST_DEVIATION, "f"))), mask


def _greedy_loop(
    graph: GraphBuilder, folder: Path, config: dict[str, Any], frames: str, count: str
) -> list[str]:
    """Add the decoding of all windows in lockstep. One that has passed its last frame gives blanks."""
    blank, zeros = np.array(config["blank_token_id"]), graph.add("Mul", count, np.array(0))
    body = GraphBuilder(prefix="step.")
    last_frame = body.add("Min", "position", graph.add("Sub", count, _ONE))
    frame = body.add("GatherND", frames, body.reshape(last_frame, -1, 1), batch_dims=1)
    token, log_prob, choice, memory = body.include(
        folder / GREEDY_STEP_FILE, token="last_token", memory="memory", frame=frame, penalties="penalties"
    )
    token = body.add("Where", body.add("Less", "position", count), token, blank)
    is_blank, in_frame = body.add("Equal", token, blank), body.add("Add", "tokens_in_frame", _ONE)
    is_full = body.add("GreaterOrEqual", in_frame, np.array(config["max_symbols_per_step"]))
    duration = body.add("Gather", np.array(config["durations"]), choice)
    duration = body.add("Max", duration, body.cast(body.add("Or", is_blank, is_full), np.int64))
    position = body.add("Add", "position", duration)
    frames_left = body.add("ReduceMax", body.add("Sub", count, position), keepdims=0)
    # Each row keeps the LSTM state from before its last token, so a blank changes no state.
    carried = {
        body.add("Greater", frames_left, np.array(0)): (np.bool_, []),
        position: _INTEGERS,
        body.add("Where", body.add("Equal", duration, np.array(0)), in_frame, zeros): _INTEGERS,
        body.add("Where", is_blank, "last_token", token): _INTEGERS,
        body.add("Where", body.reshape(is_blank, -1, 1), "memory", memory): _ROWS,
    }
    recorded = {
        token: _INTEGERS,
        body.add("Identity", "position"): _INTEGERS,
        duration: _INTEGERS,
        log_prob: _FLOATS,
    }
    state: dict[str, TensorType] = {"step": (np.int64, []), "goes_on": (np.bool_, [])}
    state |= {"position": _INTEGERS, "tokens_in_frame": _INTEGERS, "last_token": _INTEGERS, "memory": _ROWS}
    width = 2 * config["num_decoder_layers"] * config["decoder_hidden_size"]
    empty = graph.add("Mul", graph.cast(graph.reshape(zeros, -1, 1), np.float32), np.zeros(width, np.float32))
    first = graph.add("Identity", np.array(True)), zeros, zeros, graph.add("Add", zeros, blank), empty
    return graph.loop(body, state, carried | recorded, "", *first)[-len(recorded) :]
