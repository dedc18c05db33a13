"""This module defines what the shared engine asks of Parakeet's and Granite's networks."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from stenopool_worker.audio.samples import Audio
from stenopool_worker.engines.spectrogram import Floats
from stenopool_worker.engines.token_table import TokenTable


class Emission(NamedTuple):
    token: int
    frame: int
    duration: int  # In frames.
    log_prob: float


class Network(Protocol):
    """A prediction is whatever a network remembers of the tokens so far, which for CTC is nothing."""

    table: TokenTable  # Its end token is the blank.
    frame_seconds: float
    word_margins: tuple[float, float]  # A word begins this long before its tokens, and ends this long after.
    max_tokens_in_a_frame: int
    first_prediction: Any
    decodes_in_graph: bool  # Otherwise every window is decoded from its frames, by `predict` and `join`.

    def decode(
        self, windows: Sequence[Audio], penalties: Sequence[Floats], rows: int
    ) -> list[list[Emission]]:
        """Return each window's likeliest tokens. A GPU runs at most `rows` windows at once."""

    def encode(self, windows: Sequence[Audio], rows: int) -> list[Floats]:
        """Return a row for each frame of each window."""

    def for_search(self, frames: Floats) -> Floats:
        """Return one window's frames in the form that `join` takes."""

    def predict(self, token: int, previous: Any) -> Any: ...

    def join(self, frames: Floats, number: int, prediction: Any) -> tuple[Floats, int]:
        """Return the tokens' log probabilities at a frame, and the number of frames to move on by."""
