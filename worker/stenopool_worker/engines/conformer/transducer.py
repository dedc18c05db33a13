"""This module steps through a window's frames, as a transducer's decoder does.

At each step the network chooses a token or the blank, and the number of frames to move on by. A CTC network
is the special case whose scores do not depend on the tokens so far.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from stenopool_worker.engines.conformer.network import Emission, Network
from stenopool_worker.engines.spectrogram import Floats

_MAX_TOKENS_PAST_THE_END = 32  # A grammar may need more text than was spoken.


@dataclass(frozen=True, eq=False)
class State:
    """A state computes its scores only when they are asked for, since a search drops most states unseen."""

    transducer: "Transducer"
    frame: int
    emissions: tuple[Emission, ...]
    previous: Any
    new_token: int | None  # The predictor has yet to read this token.
    log_prob: float  # The sum over all steps so far, blanks included.

    @cached_property
    def prediction(self) -> Any:
        if self.new_token is None:
            return self.previous
        return self.transducer.network.predict(self.new_token, self.previous)

    @cached_property
    def scores(self) -> tuple[Floats, int]:
        frames, network = self.transducer.frames, self.transducer.network
        log_probs, duration = network.join(frames, min(self.frame, len(frames) - 1), self.prediction)
        log_probs = log_probs + self.transducer.penalties
        if self.frame >= len(frames):  # Past the audio, only an unfinished grammar can need a token.
            log_probs[network.table.end_token] = 0
        return log_probs, duration

    @property
    def best_token(self) -> int:
        return int(self.scores[0].argmax())

    @cached_property
    def greedy_next(self) -> "State":
        return self.transducer.advance(self, self.best_token)


class Transducer:
    def __init__(self, network: Network, frames: Floats, penalties: Floats) -> None:
        self.network, self.frames, self.penalties = network, frames, penalties
        self.max_tokens = 2 * len(frames) + _MAX_TOKENS_PAST_THE_END

    @property
    def start(self) -> State:
        return State(self, 0, (), self.network.first_prediction, None, 0)

    def log_probs(self, state: State) -> Floats:
        return state.scores[0]

    def is_at_end(self, state: State) -> bool:
        return state.frame >= len(self.frames)

    def advance(self, state: State, token: int) -> State:
        log_probs, duration = state.scores
        total = state.log_prob + float(log_probs[token])
        if token == self.network.table.end_token:
            return State(self, state.frame + max(duration, 1), state.emissions, state.prediction, None, total)
        limit = self.network.max_tokens_in_a_frame
        if len(state.emissions) >= limit - 1 and state.emissions[1 - limit].frame == state.frame:
            duration = max(duration, 1)
        emissions = (*state.emissions, Emission(token, state.frame, duration, float(log_probs[token])))
        return State(self, state.frame + duration, emissions, state.prediction, token, total)
