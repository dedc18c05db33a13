"""This module makes Whisper follow a grammar.

CTranslate2 cannot be steered token by token. So it decodes a stretch freely and returns the scores of every
step, and is called again from the place where the grammar made another choice.
"""

import numpy as np
from numpy.typing import NDArray

from stenopool_worker.engines.grammar_search import follow_grammar
from stenopool_worker.engines.interface import TranscriptionRequest
from stenopool_worker.engines.whisper.model import Generated, Model, room_after

_MAX_PATHS = 8
_FEWEST_TOKENS_AHEAD, _FIRST_TOKENS_AHEAD = 3, 24

_Tokens = tuple[int, ...]


def generate_in_grammar(
    model: Model, request: TranscriptionRequest, prompt: list[int]
) -> tuple[Generated, bool]:
    """Return the window's best text in the job's grammar, and whether the speech fits that text."""
    decoder = _WindowDecoder(model, request, prompt)
    path = follow_grammar(decoder, model.tokenizer.table, request.options.grammar or "", _MAX_PATHS)
    tokens = [token for token in path.written if token is not None]
    mean = path.log_prob / (len(path.written) + 1)
    return Generated(tokens, mean, decoder.no_speech_prob, temperature=0.0, capped=False), path.fits


class _WindowDecoder:
    start: _Tokens = ()

    def __init__(self, model: Model, request: TranscriptionRequest, prompt: list[int]) -> None:
        self._model, self._window, self._prompt = model, request.window, prompt
        # The grammar decides which symbols may be written.
        self._decoding = request.options.decoding.model_copy(update={"suppress_non_speech": False})
        self._known: dict[_Tokens, NDArray[np.float32]] = {}
        self._tokens_ahead = _FIRST_TOKENS_AHEAD
        self.max_tokens, self.no_speech_prob = room_after(prompt) - 1, 0.0

    def log_probs(self, state: _Tokens) -> NDArray[np.float32]:
        if state not in self._known:
            tokens, steps, self.no_speech_prob = self._model.score_ahead(
                self._window, self._prompt, list(state), self._decoding, self._tokens_ahead
            )
            self._tokens_ahead = _FEWEST_TOKENS_AHEAD
            self._known = {(*state, *tokens[:count]): step for count, step in enumerate(steps)}
        self._tokens_ahead += 2  # The longer the model has been right, the further ahead it decodes.
        return self._known[state]

    def advance(self, state: _Tokens, token: int) -> _Tokens:
        return (*state, token)

    def is_at_end(self, state: _Tokens) -> bool:
        return True
