"""This module moves a transcript's times onto another clock, and writes times for readers."""

from dataclasses import replace

from stenopool.errors import StenopoolError
from stenopool.transcript import Transcript


def shifted(transcript: Transcript, seconds: float) -> Transcript:
    """Return the transcript with the times of its segments and words so much later."""
    if not seconds:
        return transcript
    if any(segment.start + seconds < 0 for segment in transcript.segments):
        first = min(segment.start for segment in transcript.segments)
        message = f"timecode_offset: the first words are spoken at {first:g} s, and would come before zero."
        raise StenopoolError("invalid_option", message, "timecode_offset")
    segments = [
        replace(
            segment,
            start=segment.start + seconds,
            end=segment.end + seconds,
            words=[replace(w, start=w.start + seconds, end=w.end + seconds) for w in segment.words],
        )
        for segment in transcript.segments
    ]
    return replace(transcript, segments=segments, duration=transcript.duration + seconds)


def clock_time(seconds: float) -> str:
    whole = int(seconds)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}"
