"""This module defines a transcript whose segments are read as they are needed, which every format renders.

The words of a 48-hour recording would take hundreds of megabytes if they were all in memory.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import inf
from typing import Protocol, Self

from stenopool.conversation import Talk
from stenopool.segments import Segment, TranscriptData, space_between

_CHUNK_BYTES = 2**18


class SegmentReader(Protocol):
    def __call__(self, *, with_words: bool = True) -> Iterator[Segment]:
        """Yield the segments from the first. Words and tokens that are not wanted may be left out."""


@dataclass(frozen=True)
class Outline:
    """An outline holds what a format must know of all the segments before it writes the first."""

    text: str
    channels: list[int | None]  # In the order of each channel's first segment.
    talk: Talk
    start: float
    end: float
    languages: dict[str, float]

    @classmethod
    def of(cls, segments: Iterable[Segment]) -> Self:
        texts, channels, talk, start, end = [], dict[int | None, None](), Talk(), inf, 0.0
        seconds: defaultdict[str, float] = defaultdict(float)
        for segment, space in with_spaces(segments):
            seconds[segment.language] += segment.end - segment.start
            texts.append(space + segment.text)
            channels[segment.channel] = None
            talk.add(segment)
            start, end = min(start, segment.start), max(end, segment.end)
        languages = {
            code: round(seconds[code], 3) for code in sorted(seconds, key=lambda code: -seconds[code])
        }
        return cls("".join(texts), list(channels), talk, start, end, languages)


@dataclass(frozen=True)
class TranscriptStream:
    head: TranscriptData  # Formats ignore `head.segments`, and call `segments` instead.
    outline: Outline
    segments: SegmentReader

    @classmethod
    def of(cls, transcript: TranscriptData) -> Self:
        return cls(transcript, Outline.of(transcript.segments), reader_of(transcript.segments))


def reader_of(segments: Sequence[Segment]) -> SegmentReader:
    return lambda *, with_words=True: iter(segments)


def with_spaces(segments: Iterable[Segment]) -> Iterator[tuple[Segment, str]]:
    """Yield each segment with what separates it from the one before."""
    before = None
    for segment in segments:
        yield segment, space_between(before, segment) if before else ""
        before = segment


def with_lists(json: str, lists: dict[str, Iterable[str]], separator: str = ",") -> Iterator[str]:
    """Stream items into a JSON text. Each key of `lists` is the text to fill, such as `"words":[]`."""
    for empty, items in lists.items():
        before, _, json = json.partition(empty)
        yield before + empty.removesuffix("]")
        yield from ((separator if number else "") + item for number, item in enumerate(items))
        yield "]"
    yield json


def in_chunks(parts: Iterable[str | bytes], least_bytes: int = _CHUNK_BYTES) -> Iterator[bytes]:
    held = bytearray()
    for part in parts:
        held += part.encode() if isinstance(part, str) else part
        if len(held) >= least_bytes:
            yield bytes(held)
            held.clear()
    if held:
        yield bytes(held)
