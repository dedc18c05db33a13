"""This module splits, joins and moves segments."""

from dataclasses import replace

from stenopool.editing.text import moved, with_words, words_of
from stenopool.segments import Segment, space_between

_LEAST_SECONDS_FOR_A_WORD = 0.02


class Refused(Exception):
    """An edit does not fit the transcript."""


def split(segment: Segment, word: int, new_id: int) -> tuple[Segment, Segment]:
    if not 0 < word < len(words := words_of(segment)):
        raise Refused(f"Segment {segment.id} has {len(words)} words, so word {word} does not lie inside it.")
    first = replace(segment, end=words[word - 1].end)
    second = replace(segment, id=new_id, start=words[word].start)
    timed = bool(segment.words)
    return with_words(first, words[:word], timed=timed), with_words(second, words[word:], timed=timed)


def joined(first: Segment, second: Segment) -> Segment:
    """Return one segment with the id and the speaker of the first."""
    if second.start < first.end:  # Two people spoke at once, and the words must still be in order.
        first = stretched(first, first.start, second.start)
    head, *rest = (replace(word, speaker=first.speaker) for word in words_of(second))
    words = [*words_of(first), replace(head, word=space_between(first, second) + head.word), *rest]
    return with_words(replace(first, end=second.end), words, timed=bool(first.words))


def stretched(segment: Segment, start: float, end: float) -> Segment:
    """Return the segment with these times, and its words in the same proportions as before."""
    start, end, words = round(start, 3), round(end, 3), words_of(segment)
    if end - start < _LEAST_SECONDS_FOR_A_WORD * len(words):
        raise Refused(f"Segment {segment.id} would have no time for its words. Move it first, or remove it.")
    first, length = words[0].start, words[-1].end - words[0].start

    def time(old: float, share: float) -> float:
        # A little of an even division is mixed in, so that no word shrinks to nothing.
        own = (old - first) / length if length else share
        return round(start + (end - start) * (0.9 * own + 0.1 * share if end - start < length else own), 3)

    count = len(words)
    timed = [moved(w, time(w.start, n / count), time(w.end, (n + 1) / count)) for n, w in enumerate(words)]
    return replace(segment, start=start, end=end, words=timed if segment.words else [])


def out_of_the_way(neighbour: Segment, start: float, end: float) -> Segment:
    """Shorten a segment so that it no longer overlaps these times."""
    if neighbour.start + neighbour.end < start + end:
        return stretched(neighbour, neighbour.start, start)
    return stretched(neighbour, end, neighbour.end)
