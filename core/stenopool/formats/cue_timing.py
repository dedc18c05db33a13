"""This module decides when each cue appears and disappears, given when its words are spoken.

A cue that needs more time to be read takes it from the pause after it, then from the pause before it, and
last from the next cue, as far as that one and those after it can spare some.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from math import floor, inf
from typing import NamedTuple

from stenopool.formats.layout import Layout

# A cue may appear this many seconds before its first word, or this many after it.
LEAD_SECONDS, LAG_SECONDS = 0.5, 0.25
_CUES_AHEAD = 8


class Spoken(NamedTuple):
    """A cue's speech, in milliseconds, and the characters that it shows."""

    start: int
    end: int
    characters: int


class _Need(NamedTuple):
    start: int
    end: int
    ticks: int


def cue_times(cues: Iterable[Spoken], layout: Layout, duration: int) -> Iterator[tuple[int, int]]:
    """Yield the start and the end of each of one channel's cues, in milliseconds."""
    gap, shortest = layout.ticks(layout.gap_seconds), max(layout.ticks(layout.min_duration), 1)
    longest = max(floor(layout.max_duration * layout.ticks_a_second + 1e-6), shortest)
    lead, lag = (floor(seconds * layout.ticks_a_second) for seconds in (LEAD_SECONDS, LAG_SECONDS))
    last_tick = floor(duration * layout.ticks_a_second / 1000)

    def need_of(cue: Spoken) -> _Need:
        reading = min(max(layout.ticks(cue.characters / layout.max_cps), shortest), longest)
        return _Need(layout.nearest_tick(cue.start), layout.nearest_tick(cue.end), reading)

    def latest_start(following: Sequence[_Need]) -> float:
        """Return how late the first of these may appear. It is never early for the sake of a later one."""
        latest = inf if len(following) == _CUES_AHEAD else last_tick + gap
        for need in reversed(following):
            latest = max(min(latest - gap - need.ticks, need.start + lag), need.start)
        return latest

    needs = map(need_of, cues)
    ahead, free = deque(islice(needs, _CUES_AHEAD)), 0
    while ahead:
        need = ahead.popleft()
        ahead.extend(islice(needs, 1))
        on_time = ahead[0].start - gap if ahead else last_tick
        start = max(
            free, need.start - (lead if ahead else max(lead, shortest)), min(need.start, on_time - need.ticks)
        )
        end = max(min(need.end, on_time), min(start + need.ticks, int(latest_start(ahead)) - gap))
        end = max(min(end, start + longest), start + shortest)
        free = end + gap
        yield layout.milliseconds(start), layout.milliseconds(end)
