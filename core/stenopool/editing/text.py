"""This module changes a segment's text, and keeps its timed words consistent with the new text."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from stenopool.pipeline.results import TimedWord
from stenopool.segments import Segment, Word
from stenopool.text.matching import folded, token_keys
from stenopool.text.spelling import MAX_PAUSE_SECONDS, Spelling
from stenopool.text.timing import Span, retimed, spread, usual_seconds, with_room


def with_text(segment: Segment, text: str, *, timed: bool) -> Segment:
    """Return the segment with a new text. With `timed`, the result has timed words even if it had none."""
    if text == segment.text:
        return segment
    old = words_of(segment)
    return _rewritten(segment, retimed(_timed(old), text, segment.start, segment.end), old, timed=timed)


def with_replaced(segments: Iterable[Segment], find: str, written: str) -> Iterator[Segment]:
    """Yield those of a transcript's segments that the replacement changes."""
    spelling = Spelling({find: written})
    for passage in _passages_with(token_keys(find), segments):
        each = list(map(words_of, passage))
        for number, words in enumerate(spelling.of_passage(list(map(_timed, each)))):
            segment, old = passage[number], [word for own in each[number : number + 3] for word in own]
            if "".join(word.text for word in words).lstrip() != segment.text:
                yield _rewritten(segment, words, old, timed=bool(segment.words))


def words_of(segment: Segment) -> list[Word]:
    """Return the segment's words. Without word times, each stands for the sound of the whole segment."""
    whole = segment.start, segment.end
    return segment.words or [
        Word(w.text, w.start, w.end, w.probability, segment.speaker, whole)
        for w in spread(segment.text, *whole)
    ]


def with_words(segment: Segment, words: Sequence[Word], *, timed: bool) -> Segment:
    own = [replace(word, word=word.word.lstrip()) for word in words[:1]] + list(words[1:])
    edited = replace(segment, text="".join(word.word for word in own), tokens=[], words=own if timed else [])
    return replace(edited, start=own[0].start, end=own[-1].end) if timed and own else edited


def moved(word: Word, start: float, end: float) -> Word:
    """Return the word with other times. It remembers its sound, so that a redaction still finds that."""
    return replace(word, start=start, end=end, heard=None if word.sound == (start, end) else word.sound)


def occurrences(segments: Iterable[Segment], find: str) -> Iterator[tuple[list[Segment], list[Word]]]:
    """Yield the words of each match of a phrase, with the run of segments that it lies in."""
    spelling = Spelling({find: "x"})
    for passage in _passages_with(token_keys(find), segments):
        pairs = [(" " * (not n) + w.word, w) for segment in passage for n, w in enumerate(words_of(segment))]
        offsets = list(accumulate((len(text) for text, _ in pairs), initial=0))
        for start, end, _ in spelling.replacements("".join(text for text, _ in pairs)):
            yield (
                passage,
                [word for _, word in pairs[bisect_right(offsets, start) - 1 : bisect_left(offsets, end)]],
            )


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


def _timed(words: Iterable[Word]) -> list[TimedWord]:
    return [TimedWord(word.word, [], word.start, word.end, word.probability) for word in words]


def _rewritten(segment: Segment, new: Sequence[TimedWord], old: Sequence[Word], *, timed: bool) -> Segment:
    """Return the segment with these words, which have times among the old ones but may need more room."""
    kept = {(word.start, word.end): word for word in old}
    is_new = [(word.start, word.end) not in kept or word.start == word.end for word in new]
    spans = with_room([word.text for word in new], [(word.start, word.end) for word in new], is_new)
    sounds = [
        _sound(word, old) if fresh else kept[word.start, word.end].sound
        for word, fresh in zip(new, is_new, strict=True)
    ]
    words = [
        Word(word.text, *span, word.probability, segment.speaker, None if sound == span else sound)
        for word, span, sound in zip(new, spans, sounds, strict=True)
    ]
    return with_words(segment, words, timed=timed)


def _sound(word: TimedWord, old: Sequence[Word]) -> Span:
    """Return the sound of the old words that a new one replaces, or else of the place where it was missed."""
    if replaced := [was.sound for was in old if was.start < word.end and word.start < was.end]:
        return min(start for start, _ in replaced), max(end for _, end in replaced)
    before = max((was.sound[1] for was in old if was.end <= word.start), default=None)
    after = min((was.sound[0] for was in old if was.start >= word.end), default=None)
    if before is not None and after is not None:
        return min(before, after), max(before, after)
    reach = usual_seconds(word.text)
    if before is not None:
        return before, round(before + reach, 3)
    return (word.start, word.end) if after is None else (round(max(after - reach, 0), 3), after)
