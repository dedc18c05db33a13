"""This module cuts words into subtitle cues by broadcast rules. Times are in milliseconds."""

import heapq
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate, chain, pairwise
from math import ceil, inf
from typing import NamedTuple, Protocol, TypeVar

from stenopool.formats.line_breaks import word_boundaries
from stenopool.formats.stream import TranscriptStream, with_spaces
from stenopool.segments import (
    MAX_SENTENCE_SECONDS,
    Segment,
    ends_clause,
    ends_sentence,
    label_of,
    may_be_inner_stop,
)

MIN_DURATION = 834  # Five sixths of a second.
MAX_DURATION = 7000
CHARACTERS_PER_SECOND = 20
_PAUSE = 1500  # No cue spans a longer pause.
_LONG_PASSAGE_WORDS = 2000  # A longer passage is cut at a sentence's end, to bound memory use.
_SORTED_AHEAD = 1000
_SHORT_WORD_LETTERS = 4

_CJK = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
# For text without word times: a word, or one character of a script without spaces, with its marks.
_UNIT = re.compile(r"\s*(?:[\u3040-\u30ff\u3400-\u9fff][^\w\s]*|[^\s\u3040-\u30ff\u3400-\u9fff]+)")

# `_cut` minimises the sum of these costs.
_CUE_COST = 2
_CUT_COSTS = {"sentence": 0, "clause": 1, "phrase": 6, "inner_stop": 30}
_SENTENCE_INSIDE_COST = 3
_TOO_BRIEF_COST = 20


@dataclass(frozen=True)
class Layout:
    width: int
    cjk_width: int
    lines: int
    highlights: bool = False


class _Word(NamedTuple):
    text: str
    start: int
    end: int
    break_after: str  # A key of _CUT_COSTS.


@dataclass(frozen=True)
class Cue:
    start: int
    end: int
    lines: list[str]
    channel: int | None
    label: str = ""  # The speaker's or channel's label, for which the first line leaves room.
    speaker: str | None = None
    words: Sequence[_Word] = ()


@dataclass(frozen=True)
class _Room:
    """The space for a cue's text. A label takes `indent` characters of the first line."""

    width: int
    lines: int
    indent: int = 0


@dataclass
class _Passage:
    """A passage holds words of one channel, speaker and script, with no long pause between them."""

    language: str
    width: int
    label: str
    speaker: str | None
    words: list[_Word]


class _Starting(Protocol):
    @property
    def start(self) -> int: ...


_Item = TypeVar("_Item", bound=_Starting)


def cues(stream: TranscriptStream, layout: Layout) -> Iterator[Cue]:
    """Yield the cues in the order of their starts. Only those of different channels may overlap."""
    labelled = len(stream.outline.channels) > 1

    def of_channel(channel: int | None) -> Iterator[Cue]:
        segments = (segment for segment in stream.segments() if segment.channel == channel)
        spoken = (
            cue
            for passage in _passages(segments, layout, labelled=labelled)
            for cue in _cues_of(passage, channel, layout.lines, label_each=labelled)
        )
        return _timed(in_order(spoken), round(stream.head.duration * 1000))

    return heapq.merge(*map(of_channel, stream.outline.channels), key=lambda cue: cue.start)


def in_order(items: Iterable[_Item]) -> Iterator[_Item]:
    """Sort nearly sorted items by start time, holding only a bounded number in memory."""
    held: list[tuple[int, int, _Item]] = []
    for number, item in enumerate(items):
        heapq.heappush(held, (item.start, number, item))
        if len(held) > _SORTED_AHEAD:
            yield heapq.heappop(held)[2]
    yield from (item for *_, item in sorted(held))


def _cues_of(passage: _Passage, channel: int | None, max_lines: int, *, label_each: bool) -> Iterator[Cue]:
    """Yield a passage's cues. With `label_each`, every cue has room for the label, and not only the first."""
    first = _Room(passage.width, max_lines, indent=len(passage.label))
    later = first if label_each else replace(first, indent=0)
    for number, words in enumerate(_cut(_whole_words(passage), first, later)):
        room = later if number else first
        label = passage.label if room.indent else ""
        lines = _wrapped(words, room)
        yield Cue(words[0].start, words[-1].end, lines, channel, label, passage.speaker, words)


def _passages(segments: Iterable[Segment], layout: Layout, *, labelled: bool) -> Iterator[_Passage]:
    last: _Passage | None = None
    for segment, space in with_spaces(segments):
        width, speaker = layout.cjk_width if _CJK.search(segment.text) else layout.width, segment.speaker
        label = _label(segment, width) if labelled or speaker else ""
        for word in _words(segment, space, max(width - len(label), 1)):
            goes_on = last and last.speaker == speaker
            if last and goes_on and last.width == width and _has_room(last, word):
                last.words.append(word)
                continue
            if last:
                yield last
            shown_label = "" if goes_on and not labelled else label
            last = _Passage(segment.language, width, shown_label, speaker, [word])
    if last:
        yield last


def _has_room(passage: _Passage, word: _Word) -> bool:
    last, count = passage.words[-1], len(passage.words)
    is_full = count >= (1 if last.break_after == "sentence" else 2) * _LONG_PASSAGE_WORDS
    return word.start - last.end <= _PAUSE and not is_full


def _label(segment: Segment, width: int) -> str:
    """Return the label, shortened so that it leaves at least half of the line."""
    full = f"{label_of(segment)}: "
    if len(full) <= width / 2:
        return full
    if not segment.speaker:
        return f"{segment.channel}: "
    name, room = segment.speaker, max(width // 2 - 2, 1)
    return f"{name[: room - 1]}…: " if 1 < room < len(name) else f"{name[:room]}: "


def _whole_words(passage: _Passage) -> list[_Word]:
    """Join tokens into whole words that fit a line, in scripts without spaces, such as Japanese."""
    boundaries = word_boundaries("".join(word.text for word in passage.words), passage.language)
    if boundaries is None:
        return passage.words
    joined: list[_Word] = []
    offsets = accumulate((len(word.text) for word in passage.words), initial=0)
    for word, offset in zip(passage.words, offsets, strict=False):
        if joined and offset not in boundaries and joined[-1].break_after == "phrase":
            whole = _Word(joined[-1].text + word.text, joined[-1].start, word.end, word.break_after)
            fits = len(passage.label + whole.text.lstrip()) <= passage.width
            if fits and whole.end - whole.start <= MAX_DURATION:
                joined[-1] = whole
                continue
        joined.append(word)
    return joined


def _words(segment: Segment, space: str, width: int) -> Iterator[_Word]:
    """Yield the segment's words. Its own end is a sentence's end, which a full stop inside it rarely is."""
    has_sentences = segment.end - segment.start > MAX_SENTENCE_SECONDS  # It was never cut into sentences.
    for word, following in pairwise(chain(_timed_parts(segment, space, width), [None])):
        assert word
        is_inner = (
            following and word.text.endswith(".") and _is_inner(word.text, following.text, has_sentences)
        )
        yield word._replace(break_after="inner_stop") if is_inner else word


def _is_inner(word: str, following: str, has_sentences: bool) -> bool:
    is_short = len(word.strip(" .")) <= _SHORT_WORD_LETTERS
    return may_be_inner_stop(word, following) or (is_short and not (has_sentences and word.islower()))


def _timed_parts(segment: Segment, space: str, width: int) -> Iterator[_Word]:
    timed = [(word.word, word.start, word.end) for word in segment.words]
    for text, start, end in timed or [(segment.text, segment.start, segment.end)]:
        parts, length = _parts(space + text, width, is_word=bool(segment.words))
        first, done, space = start, 0, ""
        for part in parts:
            done += len(part)
            stop = start + (end - start) * done / length
            yield _Word(part, round(first * 1000), round(stop * 1000), _break_after(part))
            first = stop


@lru_cache(2**12)
def _parts(text: str, width: int, *, is_word: bool) -> tuple[list[str], int]:
    """Return the pieces that each fit a line, and the length of the text once its spaces are single."""
    whole = re.sub(r"\s+", " ", text)
    units = [whole] if is_word else _UNIT.findall(whole)
    return [part for unit in units for part in re.findall(rf" ?\S.{{0,{width - 1}}}", unit)], len(whole)


def _cut(words: list[_Word], first_room: _Room, room: _Room) -> list[list[_Word]]:
    """Return the cheapest division into cues that fit, which is found from the last word backwards."""
    breaks = [word.break_after for word in words]
    next_starts = [*(word.start for word in words[1:]), inf]
    cut_costs = [
        _CUT_COSTS[kind] * (1 - min(following - word.end, _PAUSE) / _PAUSE)
        for word, kind, following in zip(words, breaks, next_starts, strict=True)
    ]
    costs, stops = [0.0] * (len(words) + 1), [0] * len(words)
    for first in reversed(range(len(words))):
        least, own, start = inf, _CUE_COST, words[first].start
        for last in range(first, _last_stop(words, first, room if first else first_room)):
            cost = own + cut_costs[last]
            if next_starts[last] - start < MIN_DURATION:
                cost += _TOO_BRIEF_COST
            cost = cost + 1 / (last + 1 - first) + costs[last + 1]  # Ties go to even cues.
            if cost < least:
                least, stops[first] = cost, last + 1
            if breaks[last] == "sentence":
                own += _SENTENCE_INSIDE_COST
        costs[first] = least
    groups, first = [], 0
    while first < len(words):
        groups.append(words[first : stops[first]])
        first = stops[first]
    return groups


def _last_stop(words: list[_Word], first: int, room: _Room, max_duration: float = MAX_DURATION) -> int:
    """Return the furthest end that keeps a cue from `first` within its lines and its time."""
    lines_left, used = room.lines - 1, room.indent + len(words[first].text.lstrip())
    width, latest = room.width, words[first].start + max_duration
    for position in range(first + 1, len(words)):
        text, _, end, _ = words[position]
        used += len(text)
        if used > width:
            lines_left, used = lines_left - 1, len(text.lstrip())
        if lines_left < 0 or end > latest:
            return position
    return len(words)


@lru_cache(2**12)
def _break_after(word: str) -> str:
    return "sentence" if ends_sentence(word) else "clause" if ends_clause(word) else "phrase"


def _wrapped(words: list[_Word], room: _Room) -> list[str]:
    """Wrap the words into as few lines as will do, of even length, and at punctuation where that is near."""
    text = "".join(word.text for word in words).strip()
    if room.indent + len(text) <= room.width or len(words) == 1:
        return [text]
    lengths = list(accumulate((len(word.text) for word in words), initial=room.indent))

    def fits(first: int, inside: _Room) -> bool:
        return _last_stop(words, first, inside, inf) == len(words)

    needed = next(lines for lines in range(2, room.lines + 1) if fits(0, replace(room, lines=lines)))
    first_line, rest = replace(room, lines=1), _Room(room.width, needed - 1)

    def cost(stop: int) -> float:
        unevenness = abs(lengths[stop] - (room.indent + len(text)) / needed)
        return unevenness + room.width / 20 * _CUT_COSTS[words[stop - 1].break_after]

    stops = range(1, min(_last_stop(words, 0, first_line, inf) + 1, len(words)))
    stop = next(stop for stop in sorted(stops, key=cost) if fits(stop, rest))
    return _wrapped(words[:stop], first_line) + _wrapped(words[stop:], rest)


def _timed(spoken: Iterable[Cue], duration: int) -> Iterator[Cue]:
    """Extend each cue to its reading time if the next allows. Only MIN_DURATION may delay the next cue."""
    free = 0
    for cue, following in pairwise(chain(spoken, [Cue(duration, duration, [], None)])):
        limit = following.start
        start = max(free, min(cue.start, limit - MIN_DURATION))
        readable = start + ceil(1000 * sum(map(len, cue.lines)) / CHARACTERS_PER_SECOND)
        free = max(min(max(cue.end, readable), limit, start + MAX_DURATION), start + MIN_DURATION)
        yield replace(cue, start=start, end=free)
