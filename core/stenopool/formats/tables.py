"""This module writes the formats that list the segments for other programs."""

import json
from typing import Any

from stenopool.models.languages import NAMES
from stenopool.transcript import Segment, Transcript, spaced_texts

_FRAMES_PER_SECOND = 100


def tsv(transcript: Transcript) -> str:
    """Return a table with times in milliseconds, as Whisper's own command writes them."""
    separate = any(segment.channel is not None for segment in transcript.segments)
    rows = [["start", "end", "text", *["channel"] * separate]]
    rows += [
        [str(round(s.start * 1000)), str(round(s.end * 1000)), _cell(s.text), *[str(s.channel)] * separate]
        for s in transcript.segments
    ]
    return "".join("\t".join(row) + "\n" for row in rows)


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
    return place | {name: getattr(segment, name) for name in shared}
