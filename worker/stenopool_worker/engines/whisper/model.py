"""This module defines what the search asks of Whisper's network, whichever runtime runs it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from stenopool.options import Decoding
from stenopool_worker.engines.interface import WindowAudio
from stenopool_worker.engines.whisper.tokenizer import WhisperTokenizer

POSITIONS = 448
SLICES, SLICE_SECONDS = 6, 5  # The language is checked in each of these parts of the 30 s that Whisper hears.


@dataclass(frozen=True)
class Search:
    beam_size: int = 1
    temperature: float = 0.0
    # Pairs of encoder steps are averaged, since reading the encoding is most of a decoder step's cost.
    halved: bool = False
    pruned: bool = False  # Beams that can hardly win may be dropped.


@dataclass(frozen=True)
class Alignment:
    starts: list[float]  # In seconds, for each token and for the end of the text.
    probabilities: list[float]


@dataclass(frozen=True)
class Generated:
    tokens: list[int]
    avg_logprob: float
    no_speech_prob: float
    temperature: float
    capped: bool  # The decoder ran out of positions before the text ended.
    alignment: Alignment | None = None  # A search that sees the attention aligns the text itself.


def room_after(prompt: Sequence[int]) -> int:
    """Return how many tokens may be generated after this prompt."""
    return min(POSITIONS // 2, POSITIONS - len(prompt))


class Model(Protocol):
    tokenizer: WhisperTokenizer
    is_on_card: bool

    def encode(self, windows: Sequence[WindowAudio]) -> None:
        """Give an encoding to each window that has none."""

    def languages(self, windows: Sequence[WindowAudio]) -> list[dict[str, float]]:
        """Return each language's probability for each window. The model must be multilingual."""

    def languages_of_slices(self, windows: Sequence[WindowAudio]) -> list[list[dict[str, float]]]:
        """Return the same for each slice of each window, by letting the decoder see only that slice."""

    def generate(
        self, windows: Sequence[WindowAudio], prompts: Sequence[list[int]], decoding: Decoding, search: Search
    ) -> list[Generated]:
        """Decode each window after its prompt. The prompts must all have the same length."""

    def score_ahead(
        self, window: WindowAudio, prompt: list[int], text: list[int], decoding: Decoding, count: int
    ) -> tuple[list[int], list[NDArray[np.float32]], float]:
        """Decode `count` tokens greedily after the text so far.

        Return those tokens, each step's log probabilities over the table, and the probability of no speech.
        """

    def align(
        self, windows: Sequence[WindowAudio], start: list[int], texts: Sequence[list[int]]
    ) -> list[Alignment | None]:
        """Align each text with its window, and give None for one that could not be aligned."""
