"""This module gives times to words that were written in place of others."""

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import accumulate, groupby, pairwise

from stenopool.pipeline.results import TimedWord
from stenopool.text.matching import UNSPACED_LETTER, token_keys

_WORD = re.compile(rf"\s*(?:[^\w\s]*{UNSPACED_LETTER}[^\w\s]*|(?:(?!{UNSPACED_LETTER})\S)+)")
_CERTAIN = 1.0  # This is the probability of a word that a person wrote.


def split_words(text: str) -> list[str]:
    """Split the text into words that keep the space before them, and so join to it again."""
    return _WORD.findall(text)


def spread(text: str, start: float, end: float) -> list[TimedWord]:
    """Return the text's words, which share the time by their lengths."""
    words = split_words(text)
    sums = list(accumulate((len(word.strip()) for word in words), initial=0))
    times = [start, *(round(start + (end - start) * n / sums[-1], 3) for n in sums[1:-1]), end]
    spans = pairwise(min(max(time, start), end) for time in times)
    return [TimedWord(word, [], *span, _CERTAIN) for word, span in zip(words, spans, strict=False)]


def in_place_of(old: Sequence[TimedWord], text: str) -> list[TimedWord]:
    """Return the text's words on the span of the old ones. If they are as many, each keeps its times."""
    if len(words := split_words(text)) != len(old):
        return spread(text, old[0].start, old[-1].end)
    return [
        was if was.text == word else TimedWord(word, [], was.start, was.end, _CERTAIN)
        for was, word in zip(old, words, strict=True)
    ]


def retimed(old: Sequence[TimedWord], text: str, start: float, end: float) -> list[TimedWord]:
    """Return the words of a segment's new text. Those that it shares with the old text keep their times.

    A word that is only inserted gets the pause at its place, which may have no length.
    """
    new = split_words(text)
    words: list[TimedWord] = []
    next_old = next_new = 0
    for number, first, stop in [*_kept_words(old, new), (len(old), len(new), len(new))]:
        written, dropped = "".join(new[next_new:first]), old[next_old:number]
        if dropped:
            words += in_place_of(dropped, written)
        else:
            pause_end = old[number].start if number < len(old) else end
            words += spread(written, words[-1].end if words else start, pause_end)
        if number < len(old):
            words.append(replace(old[number], text="".join(new[first:stop])))
        next_old, next_new = number + 1, stop
    return words


def _kept_words(old: Sequence[TimedWord], new: Sequence[str]) -> list[tuple[int, int, int]]:
    """Return each old word that is still there, as its number and its range among the new words.

    In a script without spaces, one of a model's words is several letters, which are compared one by one.
    """
    parts = [split_words(word.text) for word in old]
    owners = [number for number, own in enumerate(parts) for _ in own]
    kept = []
    for left, right, size in _common_runs(
        [_key(part) for own in parts for part in own], list(map(_key, new))
    ):
        for number, group in groupby(range(size), key=owners[left : left + size].__getitem__):
            if len(offsets := list(group)) == len(parts[number]):
                kept.append((number, right + offsets[0], right + offsets[-1] + 1))
    return kept


def _key(word: str) -> str:
    return "".join(token_keys(word)) or word.strip()


def _common_runs(left: list[str], right: list[str]) -> list[tuple[int, int, int]]:
    """Return where the lists agree. Their ends come first, or a repeated word might match another."""
    head = _common_length(left, right)
    tail = _common_length(left[head:][::-1], right[head:][::-1])
    middle = SequenceMatcher(None, left[head : len(left) - tail], right[head : len(right) - tail])
    runs = [(head + a, head + b, size) for a, b, size in middle.get_matching_blocks()]
    return [(0, 0, head), *runs, (len(left) - tail, len(right) - tail, tail)]


def _common_length(left: list[str], right: list[str]) -> int:
    differing = (number for number, (a, b) in enumerate(zip(left, right, strict=False)) if a != b)
    return next(differing, min(len(left), len(right)))
