"""This module gives times to words that were written in place of others."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import accumulate, groupby, pairwise

from stenopool.pipeline.results import TimedWord
from stenopool.text.matching import UNSPACED_LETTER, caseless, find_tokens

# Each word keeps the space before it, so that the words join to the text again.
WORD = re.compile(rf"\s*(?:[^\w\s]*{UNSPACED_LETTER}[^\w\s]*|(?:(?!{UNSPACED_LETTER})\S)+)")
_CERTAIN = 1.0  # The probability given to a word that a person wrote.
_WORD_SECONDS, _LETTER_SECONDS, _DIGIT_SECONDS = 0.05, 0.055, 0.2
# A word needs this share of its usual time. It takes that from so many neighbours on either side.
_TIGHTEST, _USUAL_REACH = 0.4, 2

Span = tuple[float, float]


def usual_seconds(text: str) -> float:
    """Estimate how long the text takes to say. A Chinese character counts as its three bytes."""
    bare = "".join(filter(str.isalnum, text))
    return _WORD_SECONDS + _LETTER_SECONDS * len(bare.encode()) + _DIGIT_SECONDS * sum(map(str.isdigit, bare))


def fitted(texts: Sequence[str], speech: Sequence[Span]) -> list[Span]:
    """Divide stretches of speech among words by their usual lengths. No word begins or ends in a pause."""
    ends = list(accumulate(end - start for start, end in speech))
    sums = list(accumulate(map(usual_seconds, texts), initial=0.0))

    def time(seconds: float, find: Callable[[list[float], float], int]) -> float:
        number = min(find(ends, spoken := seconds / sums[-1] * ends[-1]), len(ends) - 1)
        return round(speech[number][1] - (ends[number] - spoken), 3)

    return [(start := time(a, bisect_right), max(start, time(b, bisect_left))) for a, b in pairwise(sums)]


def with_room(texts: Sequence[str], spans: Sequence[Span], is_new: Sequence[bool]) -> list[Span]:
    """Let each run of new words that has too little time share that of its neighbours."""
    roomy, place = list(spans), 0
    for new, run in groupby(is_new):
        first, stop = place, (place := place + len(list(run)))
        for reach in range(len(roomy) if new else 0):
            seconds, usual = roomy[stop - 1][1] - roomy[first][0], sum(map(usual_seconds, texts[first:stop]))
            is_enough = seconds >= (_TIGHTEST if reach < _USUAL_REACH else _TIGHTEST / 10) * usual
            if is_enough and not reach and all(start < end for start, end in roomy[first:stop]):
                break
            if is_enough or stop - first == len(roomy):
                start = roomy[first][0]
                roomy[first:stop] = fitted(texts[first:stop], [(start, start + max(seconds, usual / 20))])
                break
            first, stop = max(first - 1, 0), min(stop + 1, len(roomy))
    return roomy


def spread(text: str, start: float, end: float) -> list[TimedWord]:
    """Split the text into words, and divide the time among them in proportion to their lengths."""
    words = WORD.findall(text)
    sums = list(accumulate((len(word.strip()) for word in words), initial=0))
    times = [start, *(round(start + (end - start) * n / sums[-1], 3) for n in sums[1:-1]), end]
    spans = pairwise(min(max(time, start), end) for time in times)
    return [TimedWord(word, [], *span, _CERTAIN) for word, span in zip(words, spans, strict=False)]


def in_place_of(old: Sequence[TimedWord], text: str) -> list[TimedWord]:
    """Fit the text's words into the time of the old words. If the counts match, each keeps its times."""
    if len(words := WORD.findall(text)) != len(old):
        return spread(text, old[0].start, old[-1].end)
    return [
        was if was.text == word else TimedWord(word, [], was.start, was.end, _CERTAIN)
        for was, word in zip(old, words, strict=True)
    ]


def retimed(old: Sequence[TimedWord], text: str, start: float, end: float) -> list[TimedWord]:
    """Return the words of a segment's new text. Those that it shares with the old text keep their times.

    An inserted word gets the time of the pause at its place, which may be zero seconds.
    """
    new = WORD.findall(text)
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
    """Return each old word that is still there, as its index and its range among the new words.

    In a script without spaces, one of a model's words is several letters, which are compared one by one.
    """
    parts = [WORD.findall(word.text) for word in old]
    owners = [number for number, own in enumerate(parts) for _ in own]
    old_keys, kept = [_key(part) for own in parts for part in own], []
    for left, right, size in _common_runs(old_keys, list(map(_key, new))):
        for number, group in groupby(range(size), key=owners[left : left + size].__getitem__):
            if len(offsets := list(group)) == len(parts[number]):
                kept.append((number, right + offsets[0], right + offsets[-1] + 1))
    return kept


def _key(word: str) -> str:
    return "".join(caseless(token[0]) for token in find_tokens(word)) or word.strip()


def _common_runs(left: list[str], right: list[str]) -> list[tuple[int, int, int]]:
    """Return the matching runs. The common prefix and suffix go first, so repeated words pair up rightly."""
    head = _common_length(left, right)
    tail = _common_length(left[head:][::-1], right[head:][::-1])
    middle = SequenceMatcher(None, left[head : len(left) - tail], right[head : len(right) - tail])
    runs = [(head + a, head + b, size) for a, b, size in middle.get_matching_blocks()]
    return [(0, 0, head), *runs, (len(left) - tail, len(right) - tail, tail)]


def _common_length(left: list[str], right: list[str]) -> int:
    differing = (number for number, (a, b) in enumerate(zip(left, right, strict=False)) if a != b)
    return next(differing, min(len(left), len(right)))
