"""This module says what a voice is enrolled from. That is kept only until a worker has embedded it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from stenopool.errors import StenopoolError
from stenopool.segments import TranscriptData, label_of

_MAX_EXCERPTS, _LONGEST_EXCERPT_SECONDS = 10, 10


class Excerpt(NamedTuple):
    start: float
    end: float
    channel: int | None


@dataclass(frozen=True)
class VoiceSource:
    samples: list[str] = field(default_factory=list)
    job_id: str | None = None
    excerpts: list[Excerpt] = field(default_factory=list)  # The places in the job's recording.


class LibraryEntry(NamedTuple):
    name: str
    model: str
    voiceprint: bytes


def excerpts_of(transcript: TranscriptData, speaker: str) -> list[Excerpt]:
    """Return the speaker's longest segments. Unlike diarization's turns, they follow corrections."""
    own = [segment for segment in transcript.segments if label_of(segment) == speaker]
    if not own:
        names = ", ".join(dict.fromkeys(filter(None, map(label_of, transcript.segments))))
        remedy = f"Choose from: {names}." if names else "Transcribe it with speakers=auto."
        raise StenopoolError(
            "unknown_speaker", f"The transcript has no speaker {speaker[:100]}. {remedy}", "speaker"
        )
    longest = sorted(own, key=lambda segment: segment.start - segment.end)[:_MAX_EXCERPTS]
    return sorted(
        Excerpt(s.start, min(s.end, s.start + _LONGEST_EXCERPT_SECONDS), s.channel) for s in longest
    )
