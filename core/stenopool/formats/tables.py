"""This module writes the formats that list the segments for other programs."""

import json
import zlib
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import log
from pathlib import PurePosixPath
from statistics import fmean
from typing import Any

from pydantic import TypeAdapter

from stenopool.formats.stream import TranscriptStream, with_lists, with_spaces
from stenopool.models.languages import NAMES
from stenopool.segments import Segment, TranscriptData, Word, label_of, spaced_texts

_FRAMES_PER_SECOND = 100
_LEAST_PROBABILITY = 1e-4  # A word's probability is rounded, and 0 has no logarithm.
_TRANSCRIPT, _SEGMENT = TypeAdapter(TranscriptData), TypeAdapter(Segment)
_dumps = partial(json.dumps, ensure_ascii=False)


def own_json(stream: TranscriptStream) -> Iterator[str]:
    head = _TRANSCRIPT.dump_json(replace(stream.head, segments=[])).decode()
    return with_lists(f"{head}\n", {'"segments":[]': map(segment_json, stream.segments())})


def segment_json(segment: Segment) -> str:
    return _SEGMENT.dump_json(segment).decode()


def tsv(stream: TranscriptStream) -> Iterator[str]:
    """Yield a table with times in milliseconds, as Whisper's own command writes them."""
    has = {"channel": set(stream.outline.channels) - {None}, "speaker": stream.outline.talk.has_speakers}
    extras = [name for name in has if has[name]]
    yield "\t".join(["start", "end", "text", *extras]) + "\n"
    for segment in stream.segments(with_words=False):
        values = ("" if (value := getattr(segment, name)) is None else str(value) for name in extras)
        times = [str(round(seconds * 1000)) for seconds in (segment.start, segment.end)]
        yield "\t".join([*times, _cell(segment.text), *map(_cell, values)]) + "\n"


def rttm(transcript: TranscriptData) -> str:
    """Return the speakers' turns as NIST's scoring tools read them. Spaces in a name become underscores."""
    recording = "_".join(PurePosixPath(transcript.name or "recording").stem.split()) or "recording"
    turns = sorted((*turn, "_".join(one.name.split())) for one in transcript.speakers for turn in one.turns)
    return "".join(
        f"SPEAKER {recording} 1 {start:.3f} {end - start:.3f} <NA> <NA> {name} <NA> <NA>\n"
        for start, end, name in turns
    )


def diarized_json(stream: TranscriptStream) -> Iterator[str]:
    head = _dumps(diarized(replace(stream.head, segments=[])))
    segments = map(_dumps, map(diarized_segment, stream.segments(with_words=False)))
    return with_lists(f"{head}\n", {'"segments": []': segments}, ", ")


def diarized(transcript: TranscriptData) -> dict[str, Any]:
    """Return the shape of OpenAI's diarized_json."""
    head = {"task": "transcribe", "duration": transcript.duration, "text": transcript.text}
    return head | {"segments": list(map(diarized_segment, transcript.segments))}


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


def verbose_json(stream: TranscriptStream) -> Iterator[str]:
    head = _dumps(verbose(replace(stream.head, segments=[])))
    segments = (_dumps(_verbose(one, space + one.text)) for one, space in with_spaces(stream.segments()))
    words = (_dumps([*map(_verbose_word, one.words)])[1:-1] for one in stream.segments() if one.words)
    return with_lists(f"{head}\n", {'"segments": []': segments, '"words": []': words}, ", ")


def verbose(transcript: TranscriptData) -> dict[str, Any]:
    """Return the shape of OpenAI's verbose_json. As there, the segments' texts join with nothing between."""
    segments = transcript.segments
    return {
        "language": NAMES.get(transcript.language or "", ""),
        "duration": transcript.duration,
        "text": transcript.text,
        "segments": list(map(_verbose, segments, spaced_texts(segments))),
        "words": [_verbose_word(word) for segment in segments for word in segment.words],
    }


def _verbose_word(word: Word) -> dict[str, Any]:
    return {"word": word.word.strip(), "start": word.start, "end": word.end}


def _verbose(segment: Segment, text: str) -> dict[str, Any]:
    shared = ("start", "end", "tokens", "temperature", "avg_logprob", "compression_ratio", "no_speech_prob")
    place = {"id": segment.id - 1, "seek": round(segment.start * _FRAMES_PER_SECOND), "text": text}
    place |= {"speaker": segment.speaker} if segment.speaker else {}
    own = {name: getattr(segment, name) for name in shared}
    return place | own | (_derived_scores(segment) if segment.avg_logprob is None else {})


def _derived_scores(segment: Segment) -> dict[str, float | None]:
    """Return the scores that OpenAI's schema requires, for a model that has none of Whisper's."""
    encoded = segment.text.encode()
    logprobs = [log(max(word.probability, _LEAST_PROBABILITY)) for word in segment.words]
    return {
        "temperature": 0.0,  # Only Whisper samples.
        "avg_logprob": round(fmean(logprobs), 4) if logprobs else None,
        "compression_ratio": round(len(encoded) / len(zlib.compress(encoded)), 4),
        "no_speech_prob": 0.0,  # No model estimates it here. The speech detector has found speech.
    }
