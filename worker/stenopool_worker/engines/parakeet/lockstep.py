"""This module decodes the windows of an inference batch greedily on a GPU, with one call for each step."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from stenopool_worker.engines.device_errors import call_on_device
from stenopool_worker.engines.onnx_session import open_session
from stenopool_worker.engines.parakeet.files import GREEDY_STEP_FILE
from stenopool_worker.engines.parakeet.model import Model
from stenopool_worker.engines.parakeet.transducer import Emission
from stenopool_worker.engines.spectrogram import Floats


class LockstepDecoder:
    def __init__(self, model: Model, folder: Path) -> None:
        self._model, self._session = model, open_session(folder / GREEDY_STEP_FILE, "cuda")
        self._durations = np.array(model.durations)

    def __call__(self, windows: Sequence[Floats], forbidden: Sequence[int]) -> list[list[Emission]]:
        """Return each window's tokens. A window leaves the batch when it has passed its last frame."""
        model, frames = self._model, np.concatenate(windows)
        lengths = np.array(list(map(len, windows)))
        starts = np.cumsum(lengths) - lengths
        positions, tokens_in_frame = np.zeros((2, len(windows)), np.int64)
        last_tokens = np.full(len(windows), model.blank, np.int64)
        # Each row keeps the LSTM state from before its last token, so a blank changes no state.
        memories = np.zeros((len(windows), model.first_prediction.memory.shape[1]), np.float32)
        penalties = np.zeros(len(model.table.texts), np.float32)
        penalties[list(forbidden)] = -np.inf
        emissions: list[list[Emission]] = [[] for _ in windows]
        while len(rows := np.flatnonzero(positions < lengths)):
            inputs = {"token": last_tokens[rows], "memory": memories[rows], "penalties": penalties}
            inputs["frame"] = frames[starts[rows] + positions[rows]]
            tokens, log_probs, choices, new_memories = call_on_device(self._session.run, None, inputs)
            emits = tokens != model.blank
            tokens_in_frame[rows] += emits
            must_move = ~emits | (tokens_in_frame[rows] >= model.max_tokens_in_a_frame)
            durations = np.maximum(self._durations[choices], must_move)
            columns = (each[emits].tolist() for each in (rows, tokens, positions[rows], durations, log_probs))
            for row, *emission in zip(*columns, strict=True):
                emissions[row].append(Emission(*emission))
            last_tokens[rows[emits]], memories[rows[emits]] = tokens[emits], new_memories[emits]
            positions[rows] += durations
            tokens_in_frame[rows[durations > 0]] = 0
        return emissions
