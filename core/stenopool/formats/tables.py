"""This module writes the formats that list the segments for other programs."""

import json
from pathlib import PurePosixPath
from typing import Any

from stenopool.models.languages import NAMES
from stenopool.transcript import Segment, Transcript, label_of, spaced_texts

_FRAMES_PER_SECOND = 100


def tsv(transcript: Transcript) -> str:
    """Return a table with times in milliseconds, as Whisper's own command writes them."""
    segments = transcript.segments
    extras = [name for name in ("channel", "speaker") if any(getattr(s, name) is not None for s in segments)]
    rows = [["start", "end", "text", *extras]]
    for segment in segments:
        values = ("" if (value := getattr(segment, name)) is None else str(value) for name in extras)
        times = [str(round(seconds * 1000)) for seconds in (segment.start, segment.end)]
        rows.append([*times, _cell(segment.text), *map(_cell, values)])
    return "".join("\t".join(row) + "\n" for row in rows)


def rttm(transcript: Transcript) -> str:
    """Return the speakers' turns as NIST's scoring tools read them. Spaces in a name become underscores."""
    recording = "_".join(PurePosixPath(transcript.name or "recording").stem.split()) or "recording"
    turns = sorted((*turn, "_".join(one.name.split())) for one in transcript.speakers for turn in one.turns)
    return "".join(
        f"SPEAKER {recording} 1 {start:.3f} {end - start:.3f} <NA> <NA> {name} <NA> <NA>\n"
        for start, end, name in turns
    )


def diarized_json(transcript: Transcript) -> str:
    return json.dumps(diarized(transcript), ensure_ascii=False) + "\n"


def diarized(transcript: Transcript) -> dict[str, Any]:
    """Return the shape of OpenAI's diarized_json."""
    segments = list(map(diarized_segment, transcript.segments))
    return {
        "task": "transcribe",
        "duration": transcript.duration,
        "text": transcript.text,
        "segments": segments,
    }


def diarized_segment(segment: Segment) -> dict[str, Any]:
    own = {"start": segment.start, "end": segment.end, "speaker": label_of(segment), "text": segment.text}
    return {"type": "transcript.text.segment", "id": f"seg_{segment.id}"} | own


def spreadsheet_safe(text: str) -> str:
    """Put the text on one line, and mark it as text if a spreadsheet would run it as a formula."""
    cell = " ".join(text.split())
    return "'" + cell if cell.startswith(tuple("=+-@＝＋－＠")) else cell


def _cell(text: str) -> str:
    """Return a safe cell, which a spreadsheet does not take for an open quotation either."""
    cell = spreadsheet_safe(text)
    return '"' + cell.replace('"', '""') + '"' if cell.startswith('"') else cell


def verbose_json(transcript: Transcript) -> str:
    return json.dumps(verbose(transcript), ensure_ascii=False) + "\n"


def verbose(transcript: Transcript) -> dict[str, Any]:
    """Return the shape of OpenAI's verbose_json. As there, the segments' texts join with nothing between."""
    segments = transcript.segments
    words = [word for segment in segments for word in segment.words]
    return {
        "language": NAMES.get(transcript.language or "", ""),
        "duration": transcript.duration,
        "text": transcript.text,
        "segments": list(map(_verbose, segments, spaced_texts(segments))),
        "words": [{"word": word.word.strip(), "start": word.start, "end": word.end} for word in words],
    }


def _verbose(segment: Segment, text: str) -> dict[str, Any]:
    shared = ("start", "end", "tokens", "temperature", "avg_logprob", "compression_ratio", "no_speech_prob")
    place = {"id": segment.id - 1, "seek": round(segment.start * _FRAMES_PER_SECOND), "text": text}
    place |= {"speaker": segment.speaker} if segment.speaker else {}
    return place | {name: getattr(segment, name) for name in shared}
