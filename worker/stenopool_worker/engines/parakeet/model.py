"""This module runs Parakeet's three networks: the encoder, the predictor and the joint network."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tokenizers
from numpy.typing import NDArray

from stenopool.pipeline.window import SAMPLE_RATE
from stenopool_worker.audio.samples import Audio
from stenopool_worker.engines.device_errors import device_errors
from stenopool_worker.engines.onnx_session import open_session
from stenopool_worker.engines.parakeet.features import HOP, MelFeatures
from stenopool_worker.engines.parakeet.files import ENCODER_FILES, JOINT_FILE, PREDICTOR_FILE
from stenopool_worker.engines.token_table import TokenTable

Floats = NDArray[np.float32]

_SPECIAL_TOKEN = re.compile(r"<.+>")


@dataclass(frozen=True)
class Prediction:
    """This is what the predictor makes of the tokens so far."""

    output: Floats
    memory: Floats


class Model:
    def __init__(self, folder: Path, device: str) -> None:
        config = json.loads((folder / "config.json").read_bytes())
        self.blank, self.max_tokens_in_a_frame = (
            int(config["blank_token_id"]),
            int(config["max_symbols_per_step"]),
        )
        self.frame_seconds: float = config["encoder_config"]["subsampling_factor"] * HOP / SAMPLE_RATE
        self._durations: list[int] = config["durations"]
        self._features = MelFeatures(config["encoder_config"]["num_mel_bins"])
        self._encoder = open_session(folder / ENCODER_FILES[device], device)
        self._predictor, self._joint = (
            open_session(folder / PREDICTOR_FILE),
            open_session(folder / JOINT_FILE),
        )
        tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.table = TokenTable(
            [_spelling(tokenizer.id_to_token(n)) for n in range(config["vocab_size"])], self.blank
        )
        empty = np.zeros((1, 2 * config["num_decoder_layers"] * config["decoder_hidden_size"]), np.float32)
        self.first_prediction = self.predict(self.blank, empty)

    def encode(self, audio: Audio) -> Floats:
        """Return a row for each frame. The window is not padded, so a short one costs little."""
        with device_errors():
            (frames,) = self._encoder.run(None, {"features": self._features(audio)[None, None]})
        return np.asarray(frames[0])

    def predict(self, token: int, memory: Floats) -> Prediction:
        return Prediction(*self._predictor.run(None, {"token": np.array([token]), "memory": memory}))

    def join(self, frame: Floats, prediction: Prediction) -> tuple[Floats, int]:
        """Return the tokens' log probabilities, and the likeliest number of frames to move on by."""
        tokens, durations = self._joint.run(None, {"frame": frame[None], "prediction": prediction.output})
        return tokens[0], self._durations[durations.argmax()]


def _spelling(token: str | None) -> bytes:
    return b"" if not token or _SPECIAL_TOKEN.fullmatch(token) else token.replace("\u2581", " ").encode()
