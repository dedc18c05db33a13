"""This module runs Parakeet's three networks: the encoder, the predictor and the joint network."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stenopool.pipeline.window import SAMPLE_RATE
from stenopool_worker.audio.samples import Audio
from stenopool_worker.engines.conformer.checkpoint import read_token_table
from stenopool_worker.engines.conformer.network import Emission
from stenopool_worker.engines.conformer.padding import PaddedGraph
from stenopool_worker.engines.encoder_threads import run_each
from stenopool_worker.engines.onnx_session import open_session
from stenopool_worker.engines.parakeet.features import MelFeatures
from stenopool_worker.engines.parakeet.files import ENCODER_FILES, JOINT_FILE, PREDICTOR_FILE
from stenopool_worker.engines.spectrogram import HOP, Floats
from stenopool_worker.stages import timed


class Prediction(NamedTuple):
    """A prediction is the output and the LSTM state of the predictor, after the tokens so far."""

    output: Floats
    memory: Floats


class ParakeetNetwork:
    word_margins = 0.03, 0.0

    def __init__(self, folder: Path, device: str) -> None:
        config = json.loads((folder / "config.json").read_bytes())
        self.table = read_token_table(folder, config["vocab_size"], config["blank_token_id"])
        self.max_tokens_in_a_frame = int(config["max_symbols_per_step"])
        self.frame_seconds: float = config["encoder_config"]["subsampling_factor"] * HOP / SAMPLE_RATE
        self._durations: list[int] = config["durations"]
        self._predictor, self._joint = (
            open_session(folder / PREDICTOR_FILE),
            open_session(folder / JOINT_FILE),
        )
        empty = np.zeros((1, 2 * config["num_decoder_layers"] * config["decoder_hidden_size"]), np.float32)
        self.first_prediction = self.predict(self.table.end_token, Prediction(empty, empty))
        self.decodes_in_graph = device == "cuda"
        if self.decodes_in_graph:
            from stenopool_worker.engines.parakeet.card_graph import card_graph  # onnx is slow to import.

            session = open_session(card_graph(folder, config), device, weights_folder=folder)
            self._on_card = PaddedGraph(session, config["vocab_size"])
            *self._steps, self._frames, self._frame_count = (output.name for output in session.get_outputs())
        else:
            self._features = MelFeatures(config["encoder_config"]["num_mel_bins"])
            self._encoder = open_session(folder / ENCODER_FILES[device])

    def decode(
        self, windows: Sequence[Audio], penalties: Sequence[Floats], rows: int
    ) -> list[list[Emission]]:
        found = self._on_card(self._steps, windows, penalties, rows) if windows else []
        return [
            list(map(Emission, *(column[steps[0] != self.table.end_token].tolist() for column in steps)))
            for steps in found
        ]

    def encode(self, windows: Sequence[Audio], rows: int) -> list[Floats]:
        if not self.decodes_in_graph:
            return [frames for (frames,) in run_each(self._encoder, map(self._encoder_inputs, windows))]
        return [
            frames[:count]
            for frames, count in self._on_card([self._frames, self._frame_count], windows, [], rows)
        ]

    def _encoder_inputs(self, audio: Audio) -> dict[str, Floats]:
        """A window is encoded at its own length, so that a short one costs little."""
        with timed("features"):
            return {"features": self._features(audio)[None, None]}

    def for_search(self, frames: Floats) -> Floats:
        return frames

    def predict(self, token: int, previous: Prediction) -> Prediction:
        return Prediction(*self._predictor.run(None, {"token": np.array([token]), "memory": previous.memory}))

    def join(self, frames: Floats, number: int, prediction: Prediction) -> tuple[Floats, int]:
        tokens, durations = self._joint.run(
            None, {"frame": frames[number][None], "prediction": prediction.output}
        )
        return tokens[0], self._durations[durations.argmax()]
