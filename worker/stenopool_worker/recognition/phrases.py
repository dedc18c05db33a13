"""This module decides where a window's words divide into segments."""

from collections.abc import Sequence
from itertools import pairwise

import sentencex

from stenopool.pipeline.results import TimedWord
from stenopool.segments import MAX_SENTENCE_SECONDS, ends_clause, ends_sentence, may_be_inner_stop

_PAUSE_SECONDS = 1.5
# After a full stop that may belong to an abbreviation or an ordinal, this pause shows a sentence's end.
_SENTENCE_PAUSE_SECONDS = 0.5


def split_into_phrases(words: Sequence[TimedWord], language: str) -> list[list[TimedWord]]:
    """Split at sentence ends and long pauses, and then at the best break of whatever is still too long."""
    cuts = [
        position
        for position, (before, after) in enumerate(pairwise(words), start=1)
        if _ends_sentence(before, after, language) or after.start - before.end >= _PAUSE_SECONDS
    ]
    sentences = (list(words[first:stop]) for first, stop in pairwise([0, *cuts, len(words)]))
    return [phrase for sentence in sentences if sentence for phrase in _short_enough(sentence)]


def _ends_sentence(word: TimedWord, following: TimedWord, language: str) -> bool:
    if not ends_sentence(word.text) or following.text.lstrip()[:1].islower():
        return False
    if not word.text.endswith(".") or following.start - word.end >= _SENTENCE_PAUSE_SECONDS:
        return True
    # The library sees only these two words, since it would keep a whole quotation in one sentence.
    sentences = sentencex.segment(language, f"{word.text.strip()} {following.text.strip()}")
    return len(sentences) > 1 and not may_be_inner_stop(word.text, following.text)


def _short_enough(words: list[TimedWord]) -> list[list[TimedWord]]:
    start, end = words[0].start, words[-1].end
    if len(words) == 1 or end - start <= MAX_SENTENCE_SECONDS:
        return [words]

    def score(position: int) -> float:
        before, after = words[position - 1], words[position]
        off_centre = abs((before.end - start) / (end - start) - 0.5)
        mark = 0.5 * ends_clause(before.text) - before.text.endswith(".")  # Any stop here is an inner one.
        return after.start - before.end + mark - 2 * off_centre

    best = max(range(1, len(words)), key=score)
    return _short_enough(words[:best]) + _short_enough(words[best:])
