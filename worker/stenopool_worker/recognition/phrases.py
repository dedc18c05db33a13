"""This module decides where a window's words divide into segments."""

from collections.abc import Sequence
from itertools import pairwise

from stenopool.pipeline.results import TimedWord
from stenopool.segments import ends_clause, ends_sentence

_PAUSE_SECONDS = 1.5
_MAX_SECONDS = 12.0


def split_into_phrases(words: Sequence[TimedWord]) -> list[list[TimedWord]]:
    """Split at sentence ends and long pauses, and then at the best break of whatever is still too long."""
    cuts = [
        position
        for position, (before, after) in enumerate(pairwise(words), start=1)
        if _ends_sentence(before, after) or after.start - before.end >= _PAUSE_SECONDS
    ]
    sentences = (list(words[first:stop]) for first, stop in pairwise([0, *cuts, len(words)]))
    return [phrase for sentence in sentences if sentence for phrase in _short_enough(sentence)]


def _ends_sentence(word: TimedWord, following: TimedWord) -> bool:
    return ends_sentence(word.text) and not following.text.lstrip()[:1].islower()


def _short_enough(words: list[TimedWord]) -> list[list[TimedWord]]:
    start, end = words[0].start, words[-1].end
    if len(words) == 1 or end - start <= _MAX_SECONDS:
        return [words]

    def score(position: int) -> float:
        before, after = words[position - 1], words[position]
        off_centre = abs((before.end - start) / (end - start) - 0.5)
        return after.start - before.end + 0.5 * ends_clause(before.text) - 2 * off_centre

    best = max(range(1, len(words)), key=score)
    return _short_enough(words[:best]) + _short_enough(words[best:])
