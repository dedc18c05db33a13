"""This module writes cues as SRT and as WebVTT."""

import html
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise
from typing import NamedTuple

from stenopool.formats.cues import Cue, cues, in_order
from stenopool.formats.layout import Layout
from stenopool.formats.stream import TranscriptStream
from stenopool.formats.timecodes import clock_time

# SRT has no escapes. An invisible word joiner keeps players from reading a tag or a timing line.
_SRT_MARKUP = re.compile(r"(?<=<)(?=[/\w])|(?<=\{)(?=\\)|(?<=--)(?=>)")
_escape_srt = partial(_SRT_MARKUP.sub, "\N{WORD JOINER}")
_escape_vtt = partial(html.escape, quote=False)


class _Shown(NamedTuple):
    """A cue's text, with its markup, as it is displayed between two times."""

    start: int
    end: int
    text: str


def srt(stream: TranscriptStream, layout: Layout) -> Iterator[str]:
    shown = (
        entry
        for cue in labelled_cues(stream, layout)
        for entry in _shown(cue, cue.label, layout, _escape_srt)
    )
    for number, entry in enumerate(in_order(shown), start=1):
        yield f"{number}\n{_timing(entry, ',')}\n{entry.text}\n\n"


def vtt(stream: TranscriptStream, layout: Layout) -> Iterator[str]:
    shown = (
        entry._replace(text=_voice(cue) + entry.text)
        for cue in cues(stream, layout)
        for entry in _shown(cue, "", layout, _escape_vtt)
    )
    yield "WEBVTT\n\n"
    yield from (f"{_timing(entry, '.')}\n{entry.text}\n\n" for entry in in_order(shown))


def _shown(cue: Cue, label: str, layout: Layout, escape: Callable[[str], str]) -> Iterator[_Shown]:
    """Yield the cue once or, with highlights, once for each word. A word is underlined until the next."""
    text = label + "\n".join(cue.lines)
    if not layout.highlights:
        yield _Shown(cue.start, cue.end, escape(text))
        return
    start, stop = cue.start, len(label)
    for word, end in zip(cue.words, [*(word.start for word in cue.words[1:]), cue.end], strict=True):
        first = text.index(word.text.strip(), stop)
        stop, end = (
            first + len(word.text.strip()),
            min(layout.milliseconds(layout.nearest_tick(end)), cue.end),
        )
        if end > start:
            marked = f"{escape(text[:first])}<u>{escape(text[first:stop])}</u>{escape(text[stop:])}"
            yield _Shown(start, end, marked)
            start = end


def labelled_cues(stream: TranscriptStream, layout: Layout) -> Iterator[Cue]:
    """Yield the cues for a format that has no other way than a label to say who speaks."""
    for before, cue in pairwise(chain([None], cues(stream, layout))):
        assert cue
        yield replace(cue, label="") if cue.speaker and before and before.speaker == cue.speaker else cue


def _voice(cue: Cue) -> str:
    if cue.speaker:
        # Two hyphens before the bracket would be taken for a cue's timing.
        return f"<v {_escape_vtt(cue.speaker)}>".replace("-->", "-&#45;>")
    return "" if cue.channel is None else f"<v Channel {cue.channel}>"


def _timing(entry: _Shown, decimal_mark: str) -> str:
    times = (f"{clock_time(ms // 1000)}{decimal_mark}{ms % 1000:03}" for ms in (entry.start, entry.end))
    return " --> ".join(times)
