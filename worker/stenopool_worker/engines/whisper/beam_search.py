"""This module searches for each window's likeliest text.

Every beam takes time, and in most of a text one token is far ahead of all others. So a pruned search drops a
beam once it has fallen well behind, or has come to the same words as a better one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from stenopool_worker.engines.spectrogram import Floats
from stenopool_worker.engines.whisper.decoder import DecoderState
from stenopool_worker.engines.whisper.model import Search
from stenopool_worker.engines.whisper.token_rules import TokenRules

# How far a beam may trail the best, in log probability. The wide margin only avoids sorting every token.
_PRUNED_MARGIN, _WIDEST_MARGIN = 2.0, 12.0
_SAME_ENDING = 2  # Beams whose last two tokens are equal would go on alike.
_LONGEST_LEAD = 3  # One beam may reach the same words this many tokens before another.


@dataclass(frozen=True, eq=False)
class Beam:
    """A beam's tokens include the end of the text. Each token has the attention of the step that chose it."""

    tokens: tuple[int, ...] = ()
    log_probs: tuple[float, ...] = ()
    attention: tuple[Floats, ...] = ()
    score: float = 0.0
    parent: int = 0  # The row of the decoder that this beam continues.

    def extended(self, token: int, log_prob: float, attention: Floats, row: int) -> "Beam":
        steps = (*self.tokens, token), (*self.log_probs, log_prob), (*self.attention, attention)
        return Beam(*steps, self.score + log_prob, row)


@dataclass
class WindowSearch:
    search: Search
    rules: TokenRules
    end_of_text: int
    live: list[Beam] = field(default_factory=lambda: [Beam()])
    finished: list[Beam] = field(default_factory=list)

    def advance(self, first_row: int, logits: Floats, attention: Floats) -> None:
        """Extend the live beams, whose rows in the decoder's output begin at `first_row`."""
        candidates = []
        for row, beam in enumerate(self.live, first_row):
            log_probs = self.rules.log_probs(logits[row], beam.tokens)
            for token in self._next_tokens(log_probs):
                candidates.append((beam.score + float(log_probs[token]), row, token, float(log_probs[token])))
        candidates.sort(reverse=True)
        kept: list[Beam] = []
        for score, row, token, log_prob in candidates:
            if len(kept) == self.search.beam_size or score < candidates[0][0] - self._margin:
                break
            new = self.live[row - first_row].extended(token, log_prob, attention[row, :, -1], row)
            if not self.search.pruned:
                kept.append(new)
            elif not any(_outdoes(other, new) for other in kept):
                kept = [*(other for other in kept if not _outdoes(new, other)), new]
        self.finished += [beam for beam in kept if beam.tokens[-1] == self.end_of_text]
        is_done = len(self.finished) >= self.search.beam_size
        self.live = [] if is_done else [beam for beam in kept if beam.tokens[-1] != self.end_of_text]

    def best(self, length_penalty: float) -> Beam:
        def per_token(beam: Beam) -> float:
            return float(beam.score / max(len(beam.tokens) - 1, 1) ** length_penalty)

        return max(self.finished + self.live, key=per_token)

    @property
    def _margin(self) -> float:
        return _PRUNED_MARGIN if self.search.pruned else _WIDEST_MARGIN

    def _next_tokens(self, log_probs: Floats) -> list[int]:
        if temperature := self.search.temperature:
            noise = np.random.default_rng().gumbel(size=len(log_probs))
            return [int((log_probs / temperature + noise).argmax())]
        near = np.flatnonzero(log_probs >= log_probs.max() - self._margin)
        return list(near[np.argsort(-log_probs[near], kind="stable")[: self.search.beam_size]].tolist())


def _outdoes(one: Beam, other: Beam) -> bool:
    """Say whether both beams have reached the same words by different tokens, and `one` is the likelier.

    Either beam may have got there some tokens earlier, as when it has left out a comma.
    """
    length = len(one.tokens)
    for lead in range(min(_LONGEST_LEAD + 1, length)):
        for own, others in ((length - lead, length), (length, length - lead)):
            first, second = one.tokens[:own], other.tokens[:others]
            # If one only continues the other, the words are really repeated.
            if first[-_SAME_ENDING:] == second[-_SAME_ENDING:] and first[:others] != second[:own]:
                return sum(one.log_probs[:own]) >= sum(other.log_probs[:others])
    return False


def run_searches(
    state: DecoderState, searches: Sequence[WindowSearch], output: tuple[Floats, Floats], most_tokens: int
) -> None:
    """Continue from the decoder's output after the prompts, until each search ends or has `most_tokens`."""
    for count in range(1, most_tokens + 1):
        first_row = 0
        for search in [search for search in searches if search.live]:
            rows = len(search.live)
            search.advance(first_row, *output)
            first_row += rows
        live = [beam for search in searches for beam in search.live]
        if not live or count == most_tokens:
            return
        output = state.read([beam.tokens[-1:] for beam in live], [beam.parent for beam in live])
