"""This module reads transcripts that were saved in the format `json`, perhaps corrected in an editor."""

import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError

from stenopool.conversation import talk_of
from stenopool.editing.text import with_text
from stenopool.editing.timeline import Refused, stretched
from stenopool.errors import StenopoolError, printable
from stenopool.parsing.phrases import one_line
from stenopool.segments import joined_text
from stenopool.transcript import Segment, Transcript

_TRANSCRIPT = TypeAdapter(list[Transcript], config=ConfigDict(allow_inf_nan=False))


def load_transcript(path: str | os.PathLike[str]) -> Transcript:
    """Read a saved transcript. If a segment's text or times were corrected, its `words` follow."""
    try:
        given = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise StenopoolError("source_not_found", f"{path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise StenopoolError("invalid_transcript", f"{path}: it is not JSON: {error}.") from None
    if not isinstance(given, dict) or not {"segments", "warnings"} <= given.keys():
        message = f"{path}: it is not a transcript in Stenopool's format json."
        raise StenopoolError("not_a_transcript", message)
    try:
        (transcript,) = _TRANSCRIPT.validate_python([given])
    except ValidationError as invalid:
        first = invalid.errors()[0]
        place = printable(".".join(map(str, first["loc"][1:])))
        raise StenopoolError("invalid_transcript", f"{path}: {place}: {first['msg']}.") from None
    try:
        segments = [segment for segment in map(_consistent, transcript.segments) if segment.text]
    except Refused as error:
        raise StenopoolError("invalid_transcript", f"{path}: {error}") from None
    if len({segment.channel for segment in segments}) == 1:
        segments.sort(key=lambda segment: segment.start)
    speakers = (talk := talk_of(segments)).speakers(transcript.speakers)
    # An earlier release saved no measures. Those that are saved know where a job's part began.
    measures: dict[str, Any] = (
        {} if "silence_seconds" in given else talk.silence_and_overlap(speakers, 0, transcript.duration)
    )
    return replace(transcript, segments=segments, text=joined_text(segments), speakers=speakers, **measures)


def _consistent(segment: Segment) -> Segment:
    if segment.end < segment.start:
        raise Refused(f"Segment {segment.id} ends before it starts.")
    if segment.words and (segment.start, segment.end) != (segment.words[0].start, segment.words[-1].end):
        segment = stretched(segment, segment.start, segment.end)
    heard = "".join(word.word for word in segment.words)
    if not segment.words or heard == segment.text:
        return segment
    return with_text(replace(segment, text=heard), one_line(segment.text), timed=True)
