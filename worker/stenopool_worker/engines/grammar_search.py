"""This module finds the text that a model finds likeliest among those that follow a grammar.

The model decodes greedily. Where the grammar forbids its choice, it takes the next best token, and the other
good ones are tried later. A path's regret is the log probability that it gave up at such places, so speech
that fits the grammar has none, and is decoded only once.

A model forced to write without its usual capitals and punctuation soon loses its place. So it may still
choose those, and they are only changed or left out in what is written.
"""

import heapq
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, count
from math import inf
from typing import Generic, Protocol, TypeVar

import numpy as np
from llguidance import LLMatcher
from numpy.typing import NDArray

from stenopool.models.grammar import compile_grammar
from stenopool_worker.engines.token_table import TokenTable

State = TypeVar("State")

_ALTERNATIVES = 3
_STEPS_BACK = 3  # A wrong turn may show only later, as when a space turns out to begin a number.
_FADING = 1.0  # Recent regret falls by this much with each token.
# One misheard word stays below the first limit of recent regret. Past the second, a path is abandoned.
_MISMATCH_REGRET, _HOPELESS_REGRET = 10.0, 30.0


class Decoder(Protocol[State]):
    """A decoder gives a model's next token for one window. Its states are immutable."""

    max_tokens: int

    @property
    def start(self) -> State: ...

    def log_probs(self, state: State) -> NDArray[np.float32]:
        """Return a log probability for each token of the table."""

    def advance(self, state: State, token: int) -> State: ...

    def is_at_end(self, state: State) -> bool:
        """Say whether the end token would end the text here, and not just move on in the audio."""


@dataclass(frozen=True)
class Path(Generic[State]):
    state: State
    matcher: LLMatcher = field(repr=False)
    written: tuple[int | None, ...] = ()  # The token, if any, that is written for each chosen text token.
    log_prob: float = 0
    regret: float = 0
    recent_regret: float = 0
    peak_regret: float = 0  # The highest that the recent regret has been.
    is_finished: bool = False

    @property
    def fits(self) -> bool:
        return self.is_finished and self.peak_regret < _MISMATCH_REGRET


def follow_grammar(decoder: Decoder[State], table: TokenTable, grammar: str, max_paths: int) -> Path[State]:
    """Return the best of at most `max_paths` paths. If none finishes, return an empty, unfinished one."""
    start = Path(decoder.start, LLMatcher(table.grammar_tokenizer, compile_grammar(grammar), log_level=0))
    search, best = _Search(decoder, table), replace(start, regret=inf)
    search.remember(start)
    for _ in range(max_paths):
        if search.waiting:
            best = search.finish(heapq.heappop(search.waiting)[-1], best.regret) or best
    return best


class _Search(Generic[State]):
    def __init__(self, decoder: Decoder[State], table: TokenTable) -> None:
        self._decoder, self._table = decoder, table
        self.waiting: list[tuple[float, int, Path[State]]] = []
        self._order = count()

    def remember(self, path: Path[State]) -> None:
        heapq.heappush(self.waiting, (path.regret, next(self._order), path))

    def finish(self, path: Path[State], max_regret: float) -> Path[State] | None:
        """Decode on greedily, and return the finished path unless its regret reaches the limit."""
        recent: deque[Iterator[Path[State]]] = deque(maxlen=_STEPS_BACK)
        while path.regret < max_regret and path.peak_regret < _HOPELESS_REGRET:
            if path.is_finished:
                return path
            recent.append(self._continuations(path))
            if not (best := next(recent[-1], None)):
                break
            if best.regret > path.regret:
                for other in chain.from_iterable(recent):
                    self.remember(other)
            path = best
        return None

    def _continuations(self, path: Path[State]) -> Iterator[Path[State]]:
        """Yield the paths that are one token longer, best first."""
        if len(path.written) > self._decoder.max_tokens:
            return
        log_probs = self._decoder.log_probs(path.state)
        written, allowed = self._options(path, int(log_probs.argmax()))
        scores, end = np.where(allowed, log_probs, -inf), self._table.end_token
        written[end] = end
        for _ in range(1 + _ALTERNATIVES):
            if scores[token := int(scores.argmax())] == -inf:
                return
            yield self._extended(path, token, written[token], log_probs)
            scores[written == written[token]] = -inf  # Skip variants that write the same token.

    def _options(self, path: Path[State], favourite: int) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        """Return the token that is written for each token, or -1 for none, and which may be chosen."""
        table, size = self._table, len(self._table.texts)
        bits = np.frombuffer(path.matcher.compute_bitmask(), np.uint8)
        fits = np.unpackbits(bits, bitorder="little")[:size].astype(bool) & (not path.matcher.is_error())
        written = np.full(size, -1)
        for variants in (*table.variants, np.arange(size)):
            written = np.where(fits[variants], variants, written)
        allowed = written >= 0
        # Punctuation is dropped only between words, or the model could use it to join pieces into any word.
        if path.written[-1:] == (None,):
            allowed &= table.may_follow_mark
        elif table.is_mark(favourite):
            allowed[favourite] = True
        allowed[table.end_token] = path.matcher.is_accepting() or not self._decoder.is_at_end(path.state)
        return written, allowed

    def _extended(
        self, path: Path[State], token: int, written: int, log_probs: NDArray[np.float32]
    ) -> Path[State]:
        regret = float(log_probs.max() - log_probs[token])
        recent = max(path.recent_regret - _FADING, 0) + regret
        path = replace(
            path,
            log_prob=path.log_prob + float(log_probs[token]),
            regret=path.regret + regret,
            recent_regret=recent,
            peak_regret=max(path.peak_regret, recent),
        )
        is_end = token == self._table.end_token
        if is_end and self._decoder.is_at_end(path.state):
            return replace(path, is_finished=True)
        path = replace(path, state=self._decoder.advance(path.state, token))
        if is_end or written < 0:
            return path if is_end else replace(path, written=(*path.written, None))
        matcher = path.matcher.deep_copy()
        matcher.consume_token(int(written))
        return replace(path, matcher=matcher, written=(*path.written, int(written)))
