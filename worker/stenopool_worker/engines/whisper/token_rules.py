"""This module turns Whisper's logits into the log probabilities of the tokens that may come next."""

from collections.abc import Sequence

import numpy as np

from stenopool.options import Decoding
from stenopool_worker.engines.spectrogram import Floats
from stenopool_worker.engines.whisper.tokenizer import SECONDS_PER_STEP, WhisperTokenizer


def log_softmax(logits: Floats) -> Floats:
    shifted = logits - logits.max()
    return np.asarray(shifted - np.log(np.exp(shifted).sum()))


class TokenRules:
    def __init__(self, tokenizer: WhisperTokenizer, decoding: Decoding, *, timestamps: bool) -> None:
        self._end, self._first_timestamp = tokenizer.end_of_text, tokenizer.first_timestamp
        self._forbidden = np.array([*tokenizer.suppressed(decoding), self._first_timestamp - 1])
        self._blanks = tokenizer.blanks if decoding.suppress_blank else []
        self._timestamps = timestamps
        latest = 1.0 if decoding.max_initial_timestamp is None else decoding.max_initial_timestamp
        self._latest_first = self._first_timestamp + round(latest / SECONDS_PER_STEP)

    def log_probs(self, logits: Floats, so_far: Sequence[int]) -> Floats:
        """Return the next token's log probabilities. This method overwrites `logits`."""
        logits[self._forbidden] = -np.inf
        if not so_far:
            logits[self._blanks] = -np.inf
        if self._timestamps:
            self._keep_timestamps_in_order(logits, so_far)
        return log_softmax(logits)

    def _keep_timestamps_in_order(self, logits: Floats, so_far: Sequence[int]) -> None:
        """A span of text lies between two timestamps, and time never runs backwards."""
        first = self._first_timestamp
        if not so_far:
            logits[:first] = logits[self._latest_first + 1 :] = -np.inf
            return
        is_after_timestamp = so_far[-1] >= first
        has_closed_a_span = is_after_timestamp and len(so_far) > 1 and so_far[-2] < first
        logits[first : max(so_far) + (not has_closed_a_span)] = -np.inf
        if has_closed_a_span:
            logits[: self._end] = -np.inf
        elif is_after_timestamp:
            logits[first:] = -np.inf
        # Probability is spread over many timestamp tokens, so their sum competes with the best text token.
        if np.logaddexp.reduce(logits[first:]) > logits[:first].max():
            logits[:first] = -np.inf
