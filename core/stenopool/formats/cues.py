"""This module cuts words into subtitle cues by broadcast rules. Times are in milliseconds."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from math import ceil, inf

from stenopool.formats.line_breaks import word_boundaries
from stenopool.transcript import Segment, Transcript, ends_clause, ends_sentence, label_of, space_between

MIN_DURATION = 834  # Five sixths of a second.
MAX_DURATION = 7000
CHARACTERS_PER_SECOND = 20
_PAUSE = 1500  # No cue spans a longer one.

_CJK = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
# For text without word times: a word, or one character of a script without spaces, with its marks.
_UNIT = re.compile(r"\s*(?:[\u3040-\u30ff\u3400-\u9fff][^\w\s]*|[^\s\u3040-\u30ff\u3400-\u9fff]+)")

# What the cutter minimises.
_CUE_COST = 2
_CUT_COSTS = {"sentence": 0, "clause": 1, "phrase": 6}
_SENTENCE_INSIDE_COST = 3
_TOO_BRIEF_COST = 20


@dataclass(frozen=True)
class Layout:
    width: int
    cjk_width: int
    lines: int
    highlights: bool = False


@dataclass(frozen=True)
class _Word:
    text: str
    start: int
    end: int


@dataclass(frozen=True)
class Cue:
    start: int
    end: int
    lines: list[str]
    channel: int | None
    label: str = ""  # The first line leaves room for it.
    speaker: str | None = None
    words: Sequence[_Word] = ()


@dataclass(frozen=True)
class _Room:
    """This is the room for a cue's text. A label takes `indent` characters of the first line."""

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


def cues(transcript: Transcript, layout: Layout) -> list[Cue]:
    """Return the cues in the order of their starts. Only those of different channels may overlap."""
    channels: dict[int | None, list[Segment]] = defaultdict(list)
    for segment in transcript.segments:
        channels[segment.channel].append(segment)
    found: list[Cue] = []
    for channel, segments in channels.items():
        labelled = len(channels) > 1
        spoken = [
            cue
            for passage in _passages(segments, layout, labelled=labelled)
            for cue in _cues_of(passage, channel, layout.lines, label_each=labelled)
        ]
        found += _timed(sorted(spoken, key=lambda cue: cue.start), round(transcript.duration * 1000))
    return sorted(found, key=lambda cue: cue.start)


def _cues_of(passage: _Passage, channel: int | None, max_lines: int, *, label_each: bool) -> Iterator[Cue]:
    """Yield the cues. Where channels take turns, any cue may need its label, and elsewhere only the first."""
    first = _Room(passage.width, max_lines, indent=len(passage.label))
    later = first if label_each else replace(first, indent=0)
    for number, words in enumerate(_cut(_whole_words(passage), first, later)):
        room = later if number else first
        label = passage.label if room.indent else ""
        lines = _wrapped(words, room)
        yield Cue(words[0].start, words[-1].end, lines, channel, label, passage.speaker, words)


def _passages(segments: list[Segment], layout: Layout, *, labelled: bool) -> list[_Passage]:
    passages: list[_Passage] = []
    for before, segment in zip([None, *segments], segments, strict=False):
        width, speaker = layout.cjk_width if _CJK.search(segment.text) else layout.width, segment.speaker
        label = _label(segment, width) if labelled or speaker else ""
        space = space_between(before, segment) if before else ""
        for word in _words(segment, space, max(width - len(label), 1)):
            last = passages[-1] if passages else None
            goes_on = last and last.speaker == speaker
            if last and goes_on and last.width == width and word.start - last.words[-1].end <= _PAUSE:
                last.words.append(word)
            else:
                own = "" if goes_on and not labelled else label
                passages.append(_Passage(segment.language, width, own, speaker, [word]))
    return passages


def _label(segment: Segment, width: int) -> str:
    """Return the label, shortened so that it leaves at least half of the line."""
    full = f"{label_of(segment)}: "
    if len(full) <= width / 2:
        return full
    if not segment.speaker:
        return f"{segment.channel}: "
    room = max(width // 2 - 2, 1)
    return (
        f"{segment.speaker[: room - 1]}…: "
        if 1 < room < len(segment.speaker)
        else f"{segment.speaker[:room]}: "
    )


def _whole_words(passage: _Passage) -> list[_Word]:
    """Join the pieces of each word, in a script where a model's words are only tokens, if it then fits."""
    boundaries = word_boundaries("".join(word.text for word in passage.words), passage.language)
    if boundaries is None:
        return passage.words
    joined: list[_Word] = []
    offsets = accumulate((len(word.text) for word in passage.words), initial=0)
    for word, offset in zip(passage.words, offsets, strict=False):
        if joined and offset not in boundaries and _break_after(joined[-1]) == "phrase":
            whole = _Word(joined[-1].text + word.text, joined[-1].start, word.end)
            fits = len(passage.label + whole.text.lstrip()) <= passage.width
            if fits and whole.end - whole.start <= MAX_DURATION:
                joined[-1] = whole
                continue
        joined.append(word)
    return joined


def _words(segment: Segment, space: str, width: int) -> Iterator[_Word]:
    timed = [(word.word, word.start, word.end) for word in segment.words] or [
        (segment.text, segment.start, segment.end)
    ]
    for text, start, end in timed:
        whole = space + re.sub(r"\s+", " ", text)
        units = [whole] if segment.words else _UNIT.findall(whole)
        parts = [part for unit in units for part in re.findall(rf" ?\S.{{0,{width - 1}}}", unit)]
        bounds = [start + (end - start) * done / len(whole) for done in accumulate(map(len, parts))]
        for part, (first, stop) in zip(parts, pairwise([start, *bounds]), strict=True):
            yield _Word(part, round(first * 1000), round(stop * 1000))
        space = ""


def _cut(words: list[_Word], first_room: _Room, room: _Room) -> list[list[_Word]]:
    """Return the cheapest division into cues that fit, which is found from the last word backwards."""
    breaks = [_break_after(word) for word in words]
    best: dict[int, tuple[float, int]] = {len(words): (0, 0)}
    for first in reversed(range(len(words))):
        choices, inside = [], 0
        for stop in _stops(words, first, room if first else first_room):
            following = words[stop].start if stop < len(words) else inf
            pause = min(following - words[stop - 1].end, _PAUSE) / _PAUSE
            cost = _CUE_COST + inside + _CUT_COSTS[breaks[stop - 1]] * (1 - pause)
            cost += _TOO_BRIEF_COST * (following - words[first].start < MIN_DURATION)
            cost += 1 / (stop - first)  # Of equal divisions, the evenest.
            choices.append((cost + best[stop][0], stop))
            inside += _SENTENCE_INSIDE_COST * (breaks[stop - 1] == "sentence")
        best[first] = min(choices)
    groups, first = [], 0
    while first < len(words):
        groups.append(words[first : best[first][1]])
        first = best[first][1]
    return groups


def _stops(words: list[_Word], first: int, room: _Room) -> Iterator[int]:
    """Yield each end that keeps a cue from `first` within its lines and its time."""
    lines, used = 1, room.indent + len(words[first].text.lstrip())
    yield first + 1
    for position in range(first + 1, len(words)):
        word = words[position]
        used += len(word.text)
        if used > room.width:
            lines, used = lines + 1, len(word.text.lstrip())
        if lines > room.lines or word.end - words[first].start > MAX_DURATION:
            return
        yield position + 1


def _break_after(word: _Word) -> str:
    return "sentence" if ends_sentence(word.text) else "clause" if ends_clause(word.text) else "phrase"


def _wrapped(words: list[_Word], room: _Room) -> list[str]:
    """Wrap the words into as few lines as will do, of even length, and at punctuation where that is near."""
    text = "".join(word.text for word in words).strip()
    if room.indent + len(text) <= room.width or len(words) == 1:
        return [text]
    timeless = [replace(word, start=0, end=0) for word in words]

    def fits(first: int, inside: _Room) -> bool:
        return max(_stops(timeless, first, inside)) == len(words)

    needed = next(lines for lines in range(2, room.lines + 1) if fits(0, replace(room, lines=lines)))
    first_line, rest = replace(room, lines=1), _Room(room.width, needed - 1)

    def cost(stop: int) -> float:
        length = room.indent + sum(len(word.text) for word in words[:stop])
        unevenness = abs(length - (room.indent + len(text)) / needed)
        return unevenness + room.width / 20 * _CUT_COSTS[_break_after(words[stop - 1])]

    stop = min((s for s in _stops(timeless, 0, first_line) if s < len(words) and fits(s, rest)), key=cost)
    return _wrapped(words[:stop], first_line) + _wrapped(words[stop:], rest)


def _timed(spoken: list[Cue], duration: int) -> Iterator[Cue]:
    """Hold each cue long enough to read where the next allows. Only the least duration may delay the next."""
    free = 0
    for cue, limit in zip(spoken, [*(cue.start for cue in spoken[1:]), duration], strict=False):
        start = max(free, min(cue.start, limit - MIN_DURATION))
        readable = start + ceil(1000 * sum(map(len, cue.lines)) / CHARACTERS_PER_SECOND)
        free = max(min(max(cue.end, readable), limit, start + MAX_DURATION), start + MIN_DURATION)
        yield replace(cue, start=start, end=free)
