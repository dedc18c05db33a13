"""This module defines a transcript as users read it, and is the public home of its parts."""

from dataclasses import dataclass
from typing import Any, Literal, overload

from stenopool.formats import TextFormatName, render
from stenopool.segments import Notice, Redaction, Segment, Speaker, Track, TranscriptData, Word

__all__ = ["Notice", "Redaction", "Segment", "Speaker", "Track", "Transcript", "Word"]


@dataclass(frozen=True)
class Transcript(TranscriptData):
    """A transcript is the text of one recording, with its segments, its speakers and its warnings."""

    @overload
    def render(self, format: Literal["docx"], **layout: Any) -> bytes: ...
    @overload
    def render(self, format: TextFormatName = "text", **layout: Any) -> str: ...
    def render(self, format: str = "text", **layout: Any) -> str | bytes:
        """Return the transcript in a format such as `srt`, with options such as `line_width`, `language`."""
        return render(self, format, layout)
