"""This module cuts words into subtitle cues by broadcast rules. Times are in milliseconds."""

import heapq
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate, chain, pairwise, tee
from math import inf
from typing import NamedTuple, Protocol, TypeVar

from stenopool.formats.bound_words import are_bound
from stenopool.formats.cue_timing import LAG_SECONDS, LEAD_SECONDS, Spoken, cue_times
from stenopool.formats.layout import Layout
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

_PAUSE = 1500  # No cue spans a longer pause.
_LONG_PASSAGE_WORDS = 2000  # A longer passage is cut at a sentence's end, to bound memory use.
_SORTED_AHEAD = 1000
_SHORT_WORD_LETTERS = 4
_UNBROKEN = 10**5
_UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")

CJK = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
# For text without word times: a word, or one character of a script without spaces, with its marks.
_UNIT = re.compile(r"\s*(?:[\u3040-\u30ff\u3400-\u9fff][^\w\s]*|[^\s\u3040-\u30ff\u3400-\u9fff]+)")

# `_cut` minimises the sum of these costs.
_CUE_COST = 2
_CUT_COSTS = {"sentence": 0, "clause": 1, "phrase": 6, "inner_stop": 30}
_SENTENCE_INSIDE_COST = 3
_TOO_BRIEF_COST = 20
_TOO_FAST_COST = 5


class _Word(NamedTuple):
    text: str
    start: int
    end: int
    break_after: str  # A key of _CUT_COSTS.
    parts: tuple["_Word", ...] = ()  # The words that were joined into this one.


@dataclass(frozen=True)
class Cue:
    start: int
    end: int
    lines: list[str]
    channel: int | None
    label: str = ""  # The speaker's or channel's label, for which the first line leaves room.
    speaker: str | None = None
    words: Sequence[_Word] = ()

    @property
    def text(self) -> str:
        return self.label + "\n".join(self.lines)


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
    next_start: float = inf


class _Starting(Protocol):
    @property
    def start(self) -> int: ...


_Item = TypeVar("_Item", bound=_Starting)


def cues(stream: TranscriptStream, layout: Layout) -> Iterator[Cue]:
    """Yield the cues in the order of their starts. Only those of different channels may overlap."""
    labelled = len(stream.outline.channels) > 1

    def of_channel(channel: int | None) -> Iterator[Cue]:
        segments = (segment for segment in stream.segments() if segment.channel == channel)
        laid_out = (
            cue
            for passage in _passages(segments, layout, labelled=labelled)
            for cue in _cues_of(passage, channel, layout, label_each=labelled)
        )
        spoken = _kept_cues(segments, labelled=labelled) if stream.head.keep_cues else laid_out
        return _timed(in_order(spoken), layout, round(stream.head.duration * 1000))

    return heapq.merge(*map(of_channel, stream.outline.channels), key=lambda cue: cue.start)


def in_order(items: Iterable[_Item]) -> Iterator[_Item]:
    """Sort nearly sorted items by start time, holding only a bounded number in memory."""
    held: list[tuple[int, int, _Item]] = []
    for number, item in enumerate(items):
        heapq.heappush(held, (item.start, number, item))
        if len(held) > _SORTED_AHEAD:
            yield heapq.heappop(held)[2]
    yield from (item for *_, item in sorted(held))


def _cues_of(passage: _Passage, channel: int | None, layout: Layout, *, label_each: bool) -> Iterator[Cue]:
    """Yield a passage's cues. With `label_each`, every cue has room for the label, and not only the first."""
    label, plain = passage.label, _Room(passage.width, layout.lines)
    first = replace(plain, indent=len(label))
    if len(label) > passage.width / 2 and layout.lines > 1:  # A long name gets a line of its own.
        label, first = f"{label.rstrip()}\n", replace(plain, lines=layout.lines - 1)
    later, units = first if label_each else plain, _whole_words(passage, first, layout)
    for number, own in enumerate(_cut(units, first, later, layout, passage.next_start)):
        lines, words = (
            _wrapped(own, later if number else first),
            [w for unit in own for w in unit.parts or [unit]],
        )
        shown = label if label_each or not number else ""
        yield Cue(own[0].start, own[-1].end, lines, channel, shown, passage.speaker, words)


def _kept_cues(segments: Iterable[Segment], *, labelled: bool) -> Iterator[Cue]:
    """Yield each segment as one cue, with the line breaks that it has."""
    speaker = None
    for segment in segments:
        label = f"{label_of(segment)}: " if labelled or segment.speaker not in (None, speaker) else ""
        words, speaker = list(_timed_parts(segment, "", _UNBROKEN)), segment.speaker
        times = round(segment.start * 1000), round(segment.end * 1000)
        yield Cue(*times, segment.text.split("\n"), segment.channel, label, speaker, words)


def _passages(segments: Iterable[Segment], layout: Layout, *, labelled: bool) -> Iterator[_Passage]:
    last: _Passage | None = None
    for segment, space in with_spaces(segments):
        width, speaker = layout.cjk_width if CJK.search(segment.text) else layout.width, segment.speaker
        label = f"{label_of(segment)}: " if labelled or speaker else ""
        for word in _words(segment, space, max(width - len(label), width // 2)):
            goes_on = last and last.speaker == speaker
            if last and goes_on and last.width == width and _has_room(last, word):
                last.words.append(word)
                continue
            if last:
                yield replace(last, next_start=word.start)
            shown_label = "" if goes_on and not labelled else label
            last = _Passage(segment.language, width, shown_label, speaker, [word])
    if last:
        yield last


def _has_room(passage: _Passage, word: _Word) -> bool:
    last, count = passage.words[-1], len(passage.words)
    is_full = count >= (1 if last.break_after == "sentence" else 2) * _LONG_PASSAGE_WORDS
    return word.start - last.end <= _PAUSE and not is_full


def _whole_words(passage: _Passage, room: _Room, layout: Layout) -> list[_Word]:
    """Join what should stay on one line: a name, an article and its noun, or a Japanese word's tokens."""
    boundaries = word_boundaries("".join(word.text for word in passage.words), passage.language)
    joined: list[_Word] = []
    offsets = accumulate((len(word.text) for word in passage.words), initial=0)
    for before, word, offset in zip([None, *passage.words], passage.words, offsets, strict=False):
        is_token = boundaries is not None and offset not in boundaries
        if (
            before
            and before.break_after == "phrase"
            and (is_token or are_bound(before.text, word.text, passage.language))
        ):
            last = joined[-1]
            parts = () if is_token else (*(last.parts or [last]), word)
            whole = _Word(last.text + word.text, last.start, word.end, word.break_after, parts)
            fits = room.indent + len(whole.text.lstrip()) <= room.width
            if fits and whole.end - whole.start <= 1000 * layout.max_duration:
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
    """Return the pieces of a text, and its length once its spaces are single.

    A run of a script without spaces is cut to fit a line. Any other word stays whole, however long it is.
    """
    whole = re.sub(r"\s+", " ", text)
    units = [whole] if is_word else _UNIT.findall(whole)
    limits = ((unit, width if _UNSPACED.search(unit) else _UNBROKEN) for unit in units)
    return [part for unit, most in limits for part in re.findall(rf" ?\S.{{0,{most - 1}}}", unit)], len(whole)


def _cut(
    words: list[_Word], first_room: _Room, room: _Room, layout: Layout, next_start: float
) -> list[list[_Word]]:
    """Return the cheapest division into cues that fit, which is found from the last word backwards."""
    breaks = [word.break_after for word in words]
    next_starts = [*(word.start for word in words[1:]), next_start]
    cut_costs = [
        _CUT_COSTS[kind] * (1 - min(following - word.end, _PAUSE) / _PAUSE)
        for word, kind, following in zip(words, breaks, next_starts, strict=True)
    ]
    lengths = list(accumulate((len(word.text) for word in words), initial=0))
    costs, stops = [0.0] * (len(words) + 1), [0] * len(words)
    for first in reversed(range(len(words))):
        least, own, start = inf, _CUE_COST, words[first].start
        space, pause = room if first else first_room, start - words[first - 1].end if first else 0
        for last in range(first, _last_stop(words, first, space, 1000 * layout.max_duration)):
            cost, seconds = own + cut_costs[last], (next_starts[last] - start) / 1000 - layout.gap_seconds
            if seconds < layout.min_duration:
                cost += _TOO_BRIEF_COST
            reading = (space.indent + lengths[last + 1] - lengths[first] - 1) / layout.max_cps
            if (lacking := reading - seconds - min(pause / 2000, LEAD_SECONDS)) > 0:
                cost += _TOO_FAST_COST * min(lacking / LAG_SECONDS, 1)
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


def _last_stop(words: list[_Word], first: int, room: _Room, max_duration: float) -> int:
    """Return the furthest end that keeps a cue from `first` within its lines and its time."""
    lines_left, used = room.lines - 1, room.indent + len(words[first].text.lstrip())
    width, latest = room.width, words[first].start + max_duration
    for position in range(first + 1, len(words)):
        text, end = words[position].text, words[position].end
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


def _timed(spoken: Iterable[Cue], layout: Layout, duration: int) -> Iterator[Cue]:
    own, measured = tee(spoken)
    times = cue_times((Spoken(cue.start, cue.end, len(cue.text)) for cue in measured), layout, duration)
    return (replace(cue, start=start, end=end) for cue, (start, end) in zip(own, times, strict=True))
