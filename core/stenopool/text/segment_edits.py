"""This module changes a segment's text, and keeps its timed words consistent with the new text."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import replace

from stenopool.pipeline.results import TimedWord
from stenopool.segments import Segment, Word
from stenopool.text.matching import folded, token_keys
from stenopool.text.placeholders import PLACEHOLDER, with_placeholders
from stenopool.text.spelling import MAX_PAUSE_SECONDS, Spelling
from stenopool.text.timing import retimed, spread


def with_text(segment: Segment, text: str, *, timed: bool) -> Segment:
    """Return the segment with a new text. With `timed`, the result has timed words even if it had none."""
    if text == segment.text:
        return segment
    return _with_words(segment, retimed(_words(segment), text, segment.start, segment.end), timed=timed)


def with_replaced(segments: Iterable[Segment], find: str, written: str) -> Iterator[Segment]:
    """Yield those of a transcript's segments that the replacement changes."""
    spelling = Spelling({find: written})
    for passage in _passages_with(token_keys(find), segments):
        for segment, words in zip(passage, spelling.of_passage(list(map(_words, passage))), strict=True):
            if "".join(word.text for word in words).lstrip() != segment.text:
                yield _with_words(segment, words, timed=bool(segment.words))


def words_between(segment: Segment, start: float, end: float) -> list[TimedWord]:
    """Return the words spoken between two times. Without word times, an overlapping segment gives all."""
    if not segment.words:
        return _words(segment) if segment.start < end and start < segment.end else []
    return [
        word
        for word in _words(segment)
        if (word.start < end and start < word.end) or start <= word.start == word.end <= end
    ]


def words_among(segment: Segment, keys: Set[str]) -> list[TimedWord]:
    return [word for word in _words(segment) if keys & set(token_keys(word.text))]


def with_erased(segment: Segment, erased: Sequence[TimedWord]) -> Segment:
    """Return the segment with [REDACTED] for these words. A placeholder that is there already stays."""
    words, places = _words(segment), {(word.start, word.text) for word in erased}
    kinds = [
        "edit" if (word.start, word.text) in places and token_keys(PLACEHOLDER.sub("", word.text)) else None
        for word in words
    ]
    if not any(kinds):
        return segment
    return _with_words(segment, with_placeholders(words, kinds), timed=bool(segment.words))


def _passages_with(keys: Sequence[str], segments: Iterable[Segment]) -> Iterator[list[Segment]]:
    """Yield runs of one speaker's segments that each contain a word of the phrase, as a cheap prefilter."""
    runs: defaultdict[int | None, list[Segment]] = defaultdict(list)
    for segment in (segment for segment in segments if segment.text):
        run, text = runs[segment.channel], folded(segment.text)
        is_candidate = any(key in text for key in keys)
        goes_on = (
            run and run[-1].speaker == segment.speaker and segment.start - run[-1].end <= MAX_PAUSE_SECONDS
        )
        if run and not (is_candidate and goes_on):
            yield runs.pop(segment.channel)
        if is_candidate:
            runs[segment.channel].append(segment)
    yield from filter(None, runs.values())


def _words(segment: Segment) -> list[TimedWord]:
    if not segment.words:
        return spread(segment.text, segment.start, segment.end)
    return [TimedWord(word.word, [], word.start, word.end, word.probability) for word in segment.words]


def _with_words(segment: Segment, words: Sequence[TimedWord], *, timed: bool) -> Segment:
    texts = [*(word.text.lstrip() for word in words[:1]), *(word.text for word in words[1:])]
    edited = replace(segment, text="".join(texts), tokens=[], words=[])
    if not (timed and words):
        return edited
    own = [
        Word(text, w.start, w.end, w.probability, segment.speaker)
        for text, w in zip(texts, words, strict=True)
    ]
    return replace(edited, words=own, start=own[0].start, end=own[-1].end)
