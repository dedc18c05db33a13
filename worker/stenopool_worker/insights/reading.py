"""This module asks for a summary, chapters or an answer, and drops the citations that do not exist."""

import json
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from pydantic import JsonValue

from stenopool.insights import Answer, Chapter, Chapters, Summary
from stenopool.models.languages import NAMES
from stenopool.parsing.phrases import one_line
from stenopool.segments import TranscriptData, label_of
from stenopool_worker.insights.chat import BadReply, Chat, TooLong
from stenopool_worker.insights.parts import in_parts

_LONGEST_LINE = 1000  # A job with single_segment has all its text in one.
_MOST_CITATIONS, _MOST_CHAPTERS_IN_A_PART = 8, 12
_TEXT = {"type": "string", "minLength": 1}
_CITE = f'Put the numbers of up to {_MOST_CITATIONS} lines that it rests on in "lines".'
_TRANSCRIPT = "This is a transcript, or a part of one. Each line has a number."
_NOTES = "These lines are what was found in the successive parts of one transcript. Combine them."


class _Line(NamedTuple):
    number: int
    text: str
    segments: list[int]


class _Finding(NamedTuple):
    value: JsonValue
    segments: list[int]


def summary(chat: Chat, transcript: TranscriptData) -> Summary:
    task = f'Summarise it in a few sentences{_in_language(transcript)}, as "summary". {_CITE}'
    text, segments = _find(chat, _lines(transcript), task, "summary", _TEXT)
    return Summary(_plain(text or ""), segments, transcript.revision)


def answer(chat: Chat, transcript: TranscriptData, question: dict[str, JsonValue]) -> Answer:
    shape = {name: value for name, value in question.items() if name != "description"}
    task = (
        f"Question: {question['description']}\n"
        f'Give "answer" by this JSON Schema, or null if the lines do not say: {json.dumps(shape)}. {_CITE}'
    )
    value, segments = _find(chat, _lines(transcript), task, "answer", {"anyOf": [shape, {"type": "null"}]})
    return Answer(value, segments, transcript.revision, question)


def chapters(chat: Chat, transcript: TranscriptData) -> Chapters:
    task = (
        'Divide it by topic into a few "chapters". Give each the number of its "first_line", '
        f'and a short "title"{_in_language(transcript)}.'
    )
    chapter = _object({"first_line": {"type": "integer"}, "title": _TEXT})
    listed = {"type": "array", "items": chapter, "minItems": 1, "maxItems": _MOST_CHAPTERS_IN_A_PART}

    def ask(part: Sequence[_Line]) -> dict[int, str]:
        found = chat.ask(_material(_TRANSCRIPT, part), task, _object({"chapters": listed}))["chapters"]
        real = {line.number for line in part}
        return {
            one["first_line"]: _plain(one["title"]) for one in reversed(found) if one["first_line"] in real
        }

    replies, segments = in_parts(_lines(transcript), _size, chat.part_bytes, ask), transcript.segments
    titles = {number: title for reply in replies for number, title in reply.items()}
    starts = [place for place, segment in enumerate(segments) if segment.id in titles]
    if segments and not starts:
        raise BadReply("its chapters begin at no line of the transcript")
    made = []
    for start, (first, stop) in zip(starts, pairwise([0, *starts[1:], len(segments)]), strict=False):
        own, title = segments[first:stop], titles[segments[start].id]
        times = own[0].start, max(segment.end for segment in own)
        made.append(Chapter(title, *times, [segment.id for segment in own], transcript.revision))
    return Chapters(made, transcript.revision)


def _find(
    chat: Chat,
    lines: Sequence[_Line],
    task: str,
    name: str,
    shape: Mapping[str, Any],
    heading: str = _TRANSCRIPT,
) -> _Finding:
    """Ask each part, and then ask about the parts' findings until one is left."""
    cited = {"type": "array", "items": {"type": "integer"}, "maxItems": _MOST_CITATIONS}
    schema = _object({name: shape, "lines": cited})

    def ask(part: Sequence[_Line]) -> _Finding:
        reply = chat.ask(_material(heading, part), task, schema)
        ids = (segment for line in part if line.number in reply["lines"] for segment in line.segments)
        return _Finding(reply[name], list(dict.fromkeys(ids)))

    found = [one for one in in_parts(lines, _size, chat.part_bytes, ask) if one.value is not None]
    if all(one.value == found[0].value for one in found):
        ids = [segment for one in found for segment in one.segments]
        return _Finding(found[0].value, list(dict.fromkeys(ids))) if found else _Finding(None, [])
    if heading == _NOTES and len(found) == len(lines):
        raise TooLong("its context is too small")
    notes = [
        _Line(n, json.dumps(one.value, ensure_ascii=False), one.segments) for n, one in enumerate(found, 1)
    ]
    return _find(chat, notes, task, name, shape, _NOTES)


def _lines(transcript: TranscriptData) -> list[_Line]:
    return [
        _Line(segment.id, f"{label}: {text}" if (label := label_of(segment)) else text, [segment.id])
        for segment in transcript.segments
        for text in textwrap.wrap(segment.text, _LONGEST_LINE)
    ]


def _material(heading: str, lines: Iterable[_Line]) -> str:
    return "\n".join([heading, "", *(f"[{line.number}] {line.text}" for line in lines)])


def _size(line: _Line) -> int:
    return len(f"[{line.number}] {line.text}\n".encode())


def _object(properties: Mapping[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _in_language(transcript: TranscriptData) -> str:
    return f" in {NAMES[transcript.language].title()}" if transcript.language in NAMES else ""


def _plain(text: object) -> str:
    return one_line(str(text))
