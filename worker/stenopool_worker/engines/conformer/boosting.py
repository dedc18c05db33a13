"""This module favours the terms of a vocabulary while Parakeet or Granite decodes.

Wherever the model begins a word, a search tries to spell a term instead. A term's cost is the log probability
that it loses against the model's own words for the same audio. A term is taken only if it is complete and
its cost is small for its length, so speech that merely begins like a term is left unchanged.
"""

import heapq
from collections.abc import Iterator
from functools import lru_cache
from itertools import count
from math import inf, log

import numpy as np

from stenopool.text.similarity import letters, sound_alike
from stenopool_worker.engines.conformer.network import Emission
from stenopool_worker.engines.conformer.transducer import State, Transducer

# A term may cost more the more letters it has, since a long one is rarely matched by chance.
_COST_PER_LETTER, _FREE_LETTERS, _MAX_COST = 2.5, 2, 20.0
_LIST_LENGTH_WEIGHT = 1.0  # The allowed cost falls by this weight times the log of the number of terms.
_HEAD_START = 7.0  # A term's prefix may cost this much more, or its first letter could never differ.
_SMALLEST_LENGTH_RATIO = 0.7  # A term that is much shorter than the model's own words would swallow some.
_MAX_STATES = 24


class Vocabulary:
    def __init__(self, terms: tuple[str, ...]) -> None:
        spellings = [" ".join(term.split()) for term in terms]
        spellings += [text[:1].upper() + text[1:] for text in spellings]  # Any term may begin a sentence.
        discount = _LIST_LENGTH_WEIGHT * log(len(terms) or 1)
        self.allowed_costs = {f" {text}": _allowed_cost(text) - discount for text in spellings}
        self.prefix_costs: dict[str, float] = {}
        for term, allowed in self.allowed_costs.items():
            for prefix in (term[:length] for length in range(1, len(term) + 1)):
                limit = min(allowed, _allowed_cost(prefix) + _HEAD_START)
                self.prefix_costs[prefix] = max(self.prefix_costs.get(prefix, 0), limit)


_vocabulary_of = lru_cache(maxsize=8)(Vocabulary)


def decode_with_terms(transducer: Transducer, terms: tuple[str, ...]) -> list[Emission]:
    """Take the model's best token at each step, unless a word that begins there can be one of the terms."""
    state, texts, vocabulary = transducer.start, transducer.network.table.texts, _vocabulary_of(terms)
    while not transducer.is_at_end(state):
        may_begin_term = terms and texts[state.best_token].startswith(" ")
        state = (_after_term(state, vocabulary) if may_begin_term else None) or state.greedy_next
    return list(state.emissions)


def _after_term(start: State, vocabulary: Vocabulary) -> State | None:
    """Return the state after the term that best fits the speech from here on, if any fits."""
    order = count()
    waiting, best, best_margin = [(0.0, next(order), start, "")], None, 0.0
    for _ in range(_MAX_STATES):
        if not waiting:
            break
        regret, _, state, spelled = heapq.heappop(waiting)
        if spelled in vocabulary.allowed_costs:
            margin = vocabulary.allowed_costs[spelled] - _cost(start, state, spelled)
            best, best_margin = (state, margin) if margin > best_margin else (best, best_margin)
        for token, more, longer in _continuations(state, spelled, _MAX_COST - regret):
            if regret + more < vocabulary.prefix_costs.get(longer, 0):
                following = state.transducer.advance(state, token)
                heapq.heappush(waiting, (regret + more, next(order), following, longer))
    return best


def _allowed_cost(text: str) -> float:
    return min(_COST_PER_LETTER * max(len(letters(text)) - _FREE_LETTERS, 0), _MAX_COST)


def _continuations(state: State, spelled: str, max_regret: float) -> Iterator[tuple[int, float, str]]:
    """Yield each likely token, the log probability by which it trails the best, and the text after it."""
    transducer = state.transducer
    if not transducer.is_at_end(state):
        log_probs, texts = transducer.log_probs(state), transducer.network.table.texts
        regrets = log_probs.max() - log_probs
        for token in np.flatnonzero(regrets < max_regret).tolist():
            yield token, float(regrets[token]), spelled + texts[token]


def _cost(start: State, after: State, term: str) -> float:
    """Return the term's cost, which is infinite if it cannot stand for the model's own words."""
    texts, own = start.transducer.network.table.texts, start
    while own.frame < after.frame and not own.transducer.is_at_end(own):
        own = own.greedy_next
    own, word_end = _end_of_word(own), _end_of_word(after)
    own_text = "".join(texts[emission.token] for emission in own.emissions[len(start.emissions) :])
    is_only_a_stem = own_text.startswith(term) and own_text[len(term) :][:1].isalpha()
    is_too_short = len(letters(term)) < _SMALLEST_LENGTH_RATIO * len(letters(own_text))
    goes_on = len(word_end.emissions) > len(after.emissions)
    if is_only_a_stem or is_too_short or goes_on or not sound_alike(term, own_text):
        return inf
    return own.log_prob - word_end.log_prob


def _end_of_word(state: State) -> State:
    """Follow the model's own choices until it begins another word or a mark."""
    is_at_end, table = state.transducer.is_at_end, state.transducer.network.table
    texts = table.texts
    while not is_at_end(state) and (
        state.best_token == table.end_token or texts[state.best_token][:1].isalnum()
    ):
        state = state.greedy_next
    return state
