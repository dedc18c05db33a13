"""This module lists the cues that break a layout's rules, as a broadcaster's check would."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from stenopool.formats.cues import CJK, Cue
from stenopool.formats.layout import Layout

Rule = Literal["line_width", "max_lines", "max_cps", "min_duration", "max_duration", "min_gap", "frame_rate"]


@dataclass(frozen=True)
class Violation:
    cue: int  # The cue's number in the SRT file, from 1.
    start: float
    end: float
    rule: Rule
    message: str
    text: str


@dataclass(frozen=True)
class ViolationList:
    data: list[Violation]


def violations(cues: Iterable[Cue], layout: Layout, resolution: float = 0.001) -> Iterator[Violation]:
    """Yield a violation for each rule that each cue breaks. A file's times are exact only to `resolution`."""
    ends: dict[int | None, int] = {}
    for number, cue in enumerate(cues, start=1):
        gap = (cue.start - ends[cue.channel]) / 1000 if cue.channel in ends else layout.gap_seconds
        ends[cue.channel] = cue.end
        for rule, message in _broken(cue, gap, layout, resolution + 1e-9):
            yield Violation(number, cue.start / 1000, cue.end / 1000, rule, message, cue.text)


def _broken(cue: Cue, gap: float, layout: Layout, slack: float) -> Iterator[tuple[Rule, str]]:
    lines, seconds = cue.text.split("\n"), (cue.end - cue.start) / 1000
    width = layout.cjk_width if CJK.search(cue.text) else layout.width
    if (longest := max(map(len, lines))) > width:
        yield "line_width", f"A line has {longest} characters, and {width} are allowed."
    if len(lines) > layout.lines:
        yield "max_lines", f"It has {len(lines)} lines, and {layout.lines} are allowed."
    if len(cue.text) > layout.max_cps * (seconds + slack):
        speed = len(cue.text) / max(seconds, slack)
        yield "max_cps", f"It has {speed:.1f} characters a second, and {layout.max_cps:g} are allowed."
    if seconds + slack < layout.min_duration:
        yield "min_duration", f"It lasts {seconds:g} s, and needs {layout.min_duration:.3g}."
    if seconds - slack > layout.max_duration:
        yield "max_duration", f"It lasts {seconds:g} s, and {layout.max_duration:g} are allowed."
    if gap + slack < layout.gap_seconds:
        near = f"follows the cue before it by {gap:g} s" if gap >= 0 else "overlaps the cue before it"
        yield "min_gap", f"It {near}, and needs a gap of {layout.gap_seconds:.3g} s."
    errors = (abs(time - layout.milliseconds(layout.nearest_tick(time))) for time in (cue.start, cue.end))
    if max(errors) / 1000 > slack:
        yield "frame_rate", f"Its times are not on frames at {layout.frame_rate:g} a second."
