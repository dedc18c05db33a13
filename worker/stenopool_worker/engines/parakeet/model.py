"""This module runs Parakeet's three networks: the encoder, the predictor and the joint network."""

import json
import re
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tokenizers

from stenopool.pipeline.window import SAMPLE_RATE
from stenopool_worker.audio.samples import Audio
from stenopool_worker.engines.device_errors import call_on_device
from stenopool_worker.engines.onnx_session import open_session
from stenopool_worker.engines.parakeet.features import MelFeatures
from stenopool_worker.engines.parakeet.files import ENCODER_FILES, JOINT_FILE, PREDICTOR_FILE
from stenopool_worker.engines.spectrogram import HOP, Floats, on_all_cores
from stenopool_worker.engines.token_table import TokenTable
from stenopool_worker.stages import timed

# Padding to a multiple of this number gives cuDNN few distinct shapes, and aligns the attention kernels.
_PADDED_FRAMES = 64
_SPECIAL_TOKEN = re.compile(r"<.+>")


@dataclass(frozen=True)
class Prediction:
    """A prediction is the output and the LSTM state of the predictor, after the tokens so far."""

    output: Floats
    memory: Floats


class Model:
    def __init__(self, folder: Path, device: str) -> None:
        config = json.loads((folder / "config.json").read_bytes())
        self.blank = int(config["blank_token_id"])
        self.max_tokens_in_a_frame = int(config["max_symbols_per_step"])
        self._subsampling: int = config["encoder_config"]["subsampling_factor"]
        self.frame_seconds = self._subsampling * HOP / SAMPLE_RATE
        self._is_on_card, self._encoding = device == "cuda", threading.Lock()
        self.durations: list[int] = config["durations"]
        self._features = MelFeatures(config["encoder_config"]["num_mel_bins"])
        self._encoder = open_session(folder / ENCODER_FILES[device], device)
        self._predictor = open_session(folder / PREDICTOR_FILE)
        self._joint = open_session(folder / JOINT_FILE)
        tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        spellings = [_spelling(tokenizer.id_to_token(token)) for token in range(config["vocab_size"])]
        self.table = TokenTable(spellings, self.blank)
        empty = np.zeros((1, 2 * config["num_decoder_layers"] * config["decoder_hidden_size"]), np.float32)
        self.first_prediction = self.predict(self.blank, empty)

    def encode(self, windows: Sequence[Audio]) -> list[Floats]:
        """Return a row for each frame of each window."""
        with timed("encode"):
            return self._encode_together(windows) if self._is_on_card else list(map(self._encode, windows))

    def _encode(self, audio: Audio) -> Floats:
        """Encode a window at its own length, so that a short one costs little."""
        with timed("features"):
            features = self._features(audio)
        return np.asarray(call_on_device(self._encoder.run, None, {"features": features[None, None]})[0][0])

    def _encode_together(self, windows: Sequence[Audio]) -> list[Floats]:
        each = on_all_cores(self._features, windows)
        length = -(-max(map(len, each)) // _PADDED_FRAMES) * _PADDED_FRAMES
        features = np.zeros((len(each), 1, length, each[0].shape[1]), np.float32)
        mask = np.zeros((len(each), 1, length, 1), np.float16)
        for row, own in enumerate(each):
            features[row, 0, : len(own)], mask[row, 0, : len(own)] = own, 1
        with self._encoding:  # One batch keeps the GPU busy, and a second would only double the memory.
            (frames,) = call_on_device(self._encoder.run, None, {"features": features, "mask": mask})
        return [rows[: -(-len(own) // self._subsampling)] for rows, own in zip(frames, each, strict=True)]

    def predict(self, token: int, memory: Floats) -> Prediction:
        return Prediction(*self._predictor.run(None, {"token": np.array([token]), "memory": memory}))

    def join(self, frame: Floats, prediction: Prediction) -> tuple[Floats, int]:
        """Return the tokens' log probabilities, and the likeliest number of frames to move on by."""
        tokens, durations = self._joint.run(None, {"frame": frame[None], "prediction": prediction.output})
        return tokens[0], self.durations[durations.argmax()]


def _spelling(token: str | None) -> bytes:
    return b"" if not token or _SPECIAL_TOKEN.fullmatch(token) else token.replace("\u2581", " ").encode()
