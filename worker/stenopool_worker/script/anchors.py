"""This module pairs a script's words with those that were heard.

Runs of three words are matched over the whole text, where single words would match by chance. The few
words between two such runs are then matched by their letters.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from rapidfuzz.distance import Indel, Levenshtein

Pair = tuple[int, int]  # The places of a word in the script and in what was heard.

_RUN, _TRUSTED_RUN, _LARGEST_GAP = 3, 4, 10**8
_FAR_WORDS = 12  # A short run that is this far from its neighbours on both sides is a coincidence.
_EDGE_WORDS = 25  # Of a long gap, only this many words at either edge can belong to the runs beside it.
_LIKE = 0.6
# A sentence that only one side has costs one opening, so it is skipped whole and no word is picked from it.
_UNLIKE_SCORE, _OPENING_SCORE, _SKIP_SCORE = -0.5, -1.0, -0.05
_INSIDE_SENTENCE_SCORE = -0.3


def pair_words(script: Sequence[str], heard: Sequence[str], begins_sentence: Sequence[bool]) -> list[Pair]:
    """Return the pairs in order. `begins_sentence` has one more entry than the script has words."""
    anchors, pairs = _anchors(script, heard), list[Pair]()
    for (i, j), (next_i, next_j) in pairwise([(-1, -1), *anchors, (len(script), len(heard))]):
        own, theirs = range(i + 1, next_i), range(j + 1, next_j)
        if own and theirs:
            pairs += _between(_edges(own), _edges(theirs), script, heard, begins_sentence)
        pairs.append((next_i, next_j))
    return pairs[:-1]


def _anchors(script: Sequence[str], heard: Sequence[str]) -> list[Pair]:
    numbers: dict[tuple[str, ...], int] = {}
    sides = [
        [numbers.setdefault(tuple(words[n : n + _RUN]), len(numbers)) for n in range(len(words) - _RUN + 1)]
        for words in (script, heard)
    ]
    runs = [(i, j, size + _RUN - 1) for i, j, size in _common_runs(*sides)]
    anchors: list[Pair] = []
    ends = [(0, 0, 0), *runs, (len(script), len(heard), 0)]
    for before, (i, j, size), after in zip(ends, runs, ends[2:], strict=False):
        gaps = [max(b[0] - a[0], b[1] - a[1]) - a[2] for a, b in ((before, (i, j)), ((i, j, size), after))]
        if size <= _RUN + 1 and min(gaps) >= _FAR_WORDS:
            continue
        # A run may reach by chance into a sentence that only one side has, so its edge is matched again.
        first, stop = (int(gap >= _RUN) for gap in gaps)
        for step in range(first, size - stop):
            if not anchors or (i + step > anchors[-1][0] and j + step > anchors[-1][1]):
                anchors.append((i + step, j + step))
    return anchors


def _common_runs(left: list[int], right: list[int]) -> Iterator[tuple[int, int, int]]:
    """Yield the runs that both lists have.

    Levenshtein's alignment needs little memory, but gives up a run that lies between a removed sentence and
    an added one. So its gaps are searched again, for their longest common subsequence.
    """
    i = j = 0
    for run in Levenshtein.editops(left, right, score_hint=len(left) // 4 + 1).as_matching_blocks():
        if run.size < _TRUSTED_RUN and (run.a, run.b) != (len(left), len(right)):
            continue
        is_small = (run.a - i) * (run.b - j) <= _LARGEST_GAP
        inner = (Indel if is_small else Levenshtein).editops(left[i : run.a], right[j : run.b])
        yield from ((i + own.a, j + own.b, own.size) for own in inner.as_matching_blocks() if own.size)
        yield from [(run.a, run.b, run.size)] if run.size else []
        i, j = run.a + run.size, run.b + run.size


def _edges(places: range) -> Sequence[int]:
    return places if len(places) <= 2 * _EDGE_WORDS else [*places[:_EDGE_WORDS], *places[-_EDGE_WORDS:]]


def _between(
    own: Sequence[int],
    theirs: Sequence[int],
    script: Sequence[str],
    heard: Sequence[str],
    begins: Sequence[bool],
) -> Iterator[Pair]:
    """Yield the pairs of like words in the best alignment, which is Gotoh's with one state for all skips."""
    # A cell has the best score and its pairs: after a step on both sides, after a skip, and within a skip.
    cells: dict[Pair, list[tuple[float, tuple[Pair, ...]]]] = {}
    never: tuple[float, tuple[Pair, ...]] = -1e9, ()
    for a in range(len(own) + 1):
        inside = 0 if begins[own[a] if a < len(own) else own[-1] + 1] else _INSIDE_SENTENCE_SCORE
        for b in range(len(theirs) + 1):
            stepped = (0.0, ()) if not (a or b) else never
            if a and b:
                likeness = Indel.normalized_similarity(script[own[a - 1]], heard[theirs[b - 1]])
                score, pairs = max(cells[a - 1, b - 1][:2])
                is_like = likeness >= _LIKE
                stepped = (
                    (score + likeness, (*pairs, (own[a - 1], theirs[b - 1])))
                    if is_like
                    else (score + _UNLIKE_SCORE, pairs)
                )
            earlier = (cells[place][2] for place in ((a - 1, b), (a, b - 1)) if place in cells)
            score, pairs = max(earlier, default=never)
            skipping = score + _SKIP_SCORE, pairs
            may_go_on = max(skipping, (stepped[0] + _OPENING_SCORE + inside, stepped[1]))
            cells[a, b] = [stepped, (skipping[0] + inside, pairs), may_go_on]
    yield from max(cells[len(own), len(theirs)][:2])[1]
