"""Where a window's words divide into segments."""

from collections.abc import Sequence
from itertools import pairwise

from stenopool.pipeline.window import TimedWord
from stenopool.transcript import ends_clause, ends_sentence

_PAUSE_SECONDS = 1.5
_MAX_SECONDS = 12.0


def phrases(pieces: Sequence[TimedWord]) -> list[list[TimedWord]]:
    """Sentences, also ended by a long pause, and divided at their best break while they are too long."""
    cuts = [
        position
        for position, (before, after) in enumerate(pairwise(pieces), start=1)
        if _ends_sentence(before, after) or after.start - before.end >= _PAUSE_SECONDS
    ]
    sentences = (list(pieces[first:stop]) for first, stop in pairwise([0, *cuts, len(pieces)]))
    return [phrase for sentence in sentences if sentence for phrase in _short_enough(sentence)]


def _ends_sentence(word: TimedWord, following: TimedWord) -> bool:
    return ends_sentence(word.text) and not following.text.lstrip()[:1].islower()


def _short_enough(pieces: list[TimedWord]) -> list[list[TimedWord]]:
    start, end = pieces[0].start, pieces[-1].end
    if len(pieces) == 1 or end - start <= _MAX_SECONDS:
        return [pieces]

    def merit(position: int) -> float:
        before, after = pieces[position - 1], pieces[position]
        off_centre = abs((before.end - start) / (end - start) - 0.5)
        return after.start - before.end + 0.5 * ends_clause(before.text) - 2 * off_centre

    best = max(range(1, len(pieces)), key=merit)
    return _short_enough(pieces[:best]) + _short_enough(pieces[best:])
