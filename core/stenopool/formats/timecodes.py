"""This module moves a transcript's times onto another clock, and writes times for readers."""

from collections.abc import Iterator
from dataclasses import replace

from stenopool.errors import StenopoolError
from stenopool.formats.stream import TranscriptStream
from stenopool.segments import Segment, Word


def shifted(stream: TranscriptStream, seconds: float) -> TranscriptStream:
    """Return the transcript with the times of its segments and words so much later."""
    if not seconds:
        return stream
    if (first := stream.outline.start) + seconds < 0:
        message = f"timecode_offset: the first words are spoken at {first:g} s, and would come before zero."
        raise StenopoolError("invalid_option", message, "timecode_offset")

    def segments(*, with_words: bool = True) -> Iterator[Segment]:
        for one in stream.segments(with_words=with_words):
            words = [
                Word(w.word, w.start + seconds, w.end + seconds, w.probability, w.speaker) for w in one.words
            ]
            yield replace(one, start=one.start + seconds, end=one.end + seconds, words=words)

    head = replace(stream.head, duration=stream.head.duration + seconds)
    return replace(stream, head=head, segments=segments)


def clock_time(seconds: float) -> str:
    whole = int(seconds)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}"
