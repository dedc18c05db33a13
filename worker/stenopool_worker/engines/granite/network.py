"""This module runs Granite's graph, and reads its frames as CTC does: a run of one token is one token."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stenopool.pipeline.window import SAMPLE_RATE
from stenopool_worker.audio.samples import Audio
from stenopool_worker.engines.conformer.checkpoint import read_token_table
from stenopool_worker.engines.conformer.network import Emission
from stenopool_worker.engines.conformer.padding import PaddedGraph
from stenopool_worker.engines.encoder_threads import run_each
from stenopool_worker.engines.onnx_session import open_session
from stenopool_worker.engines.spectrogram import HOP, Floats

GRAPH_FILES = {"cpu": "granite-int8.onnx", "cuda": "granite-float16.onnx"}
HEAD_FILE = "granite-head.onnx"  # A search on the CPU needs every token's score, which this gives.


def samples_in_a_frame(encoder_config: dict[str, Any]) -> int:
    return 2 * HOP << len(encoder_config["subsample_layers"])


class GraniteNetwork:
    word_margins = 0.04, 0.2  # CTC marks a token in one frame, however long it sounds.
    max_tokens_in_a_frame, first_prediction, decodes_in_graph = 2, None, True

    def __init__(self, folder: Path, device: str) -> None:
        config = json.loads((folder / "config.json").read_bytes())
        self.table = read_token_table(folder, config["vocab_size"], config["pad_token_id"])
        self._frame = samples_in_a_frame(config["encoder_config"])
        self.frame_seconds = self._frame / SAMPLE_RATE
        graph: Path | bytes = folder / GRAPH_FILES[device]
        if device == "cuda":
            # onnx is slow to import.
            from stenopool_worker.engines.conformer.card_builder import without_convolutions

            graph = without_convolutions(folder / GRAPH_FILES[device])
        self._session = open_session(graph, device, weights_folder=folder)
        self._head = open_session(folder / HEAD_FILE)
        self._on_card = PaddedGraph(self._session, config["vocab_size"]) if device == "cuda" else None
        *self._best, self._frames = (output.name for output in self._session.get_outputs())

    def decode(
        self, windows: Sequence[Audio], penalties: Sequence[Floats], rows: int
    ) -> list[list[Emission]]:
        return [self._emissions(*best) for best in self._run(self._best, windows, penalties, rows)]

    def encode(self, windows: Sequence[Audio], rows: int) -> list[Floats]:
        return [frames for (frames,) in self._run([self._frames], windows, [], rows)]

    def for_search(self, frames: Floats) -> Floats:
        """Score all frames at once. The scores are 16 times the size of the frames, so they are not kept."""
        return np.asarray(self._head.run(None, {"frames": frames})[0])

    def predict(self, token: int, previous: None) -> None: ...

    def join(self, frames: Floats, number: int, prediction: None) -> tuple[Floats, int]:
        """A token that is put in the place of the likeliest one takes that one's whole run of frames."""
        best, stop = frames[number].argmax(), number + 1
        while best != self.table.end_token and stop < len(frames) and frames[stop].argmax() == best:
            stop += 1
        return frames[number], stop - number

    def _run(
        self, outputs: list[str], windows: Sequence[Audio], penalties: Sequence[Floats], rows: int
    ) -> list[list[NDArray[Any]]]:
        counts = [max(-(-len(audio) // self._frame), 1) for audio in windows]
        if self._on_card:
            found = self._on_card(outputs, windows, penalties, rows)
            return [[output[:count] for output in own] for own, count in zip(found, counts, strict=True)]
        inputs = (
            {
                "samples": np.pad(audio, (0, count * self._frame - len(audio)))[None],
                "lengths": np.array([count * self._frame]),
                "penalties": penalties[number][None] if penalties else np.zeros((1, 1), np.float32),
            }
            for number, (audio, count) in enumerate(zip(windows, counts, strict=True))
        )
        return run_each(self._session, inputs, outputs)

    def _emissions(self, tokens: NDArray[np.int64], log_probs: Floats) -> list[Emission]:
        starts = np.flatnonzero(np.diff(tokens, prepend=-1))
        runs = (
            tokens[starts],
            starts,
            np.diff(starts, append=len(tokens)),
            np.maximum.reduceat(log_probs, starts),
        )
        return list(map(Emission, *(column[runs[0] != self.table.end_token].tolist() for column in runs)))
