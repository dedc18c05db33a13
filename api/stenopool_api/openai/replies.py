"""This module puts a transcript into OpenAI's shapes, with no field that its client's types lack."""

from collections.abc import Iterable
from math import ceil
from typing import Any, Literal, NotRequired

from fastapi import Response
from fastapi.responses import JSONResponse
from typing_extensions import TypedDict

from stenopool.formats import FORMATS, Style
from stenopool.formats.tables import diarized, diarized_segment, verbose
from stenopool.segments import space_between
from stenopool.transcript import Segment, Transcript
from stenopool_api.openai.fields import OpenAiFields, Task


class Usage(TypedDict):
    type: Literal["duration"]
    seconds: int


class Reply(TypedDict):
    """A reply has the text.

    With verbose_json it adds `language`, `duration`, and `segments`, `words` or both.
    With diarized_json it adds `task`, `duration` and `segments`.
    """

    text: str
    task: NotRequired[str]
    usage: NotRequired[Usage]
    languages: NotRequired[list[dict[str, str]]]
    language: NotRequired[str]
    duration: NotRequired[float]
    segments: NotRequired[list[dict[str, Any]]]
    words: NotRequired[list[dict[str, Any]]]


def complete_response(transcript: Transcript, task: Task, requested: OpenAiFields) -> Response:
    name, headers = requested.response_format, {"X-Content-Type-Options": "nosniff"}
    if name in ("json", "verbose_json", "diarized_json"):
        return JSONResponse(_json(transcript, task, requested))
    content = transcript.text + "\n" if name == "text" else FORMATS[name].render(transcript, Style())
    return Response(content, media_type=FORMATS[name].media_type, headers=headers)


def _json(transcript: Transcript, task: Task, requested: OpenAiFields) -> dict[str, Any]:
    usage = {"usage": Usage(type="duration", seconds=ceil(transcript.duration))}
    if requested.response_format == "json":
        heard = {"languages": _languages(segment.language for segment in transcript.segments)}
        return {"text": transcript.text} | (usage | heard if task == "transcribe" else {})
    if requested.response_format == "diarized_json":
        return diarized(transcript) | {"task": task} | usage
    body = verbose(transcript) | (usage if task == "transcribe" else {"language": "english"})
    for unwanted in {"segment", "word"} - set(requested.timestamp_granularities or ["segment"]):
        del body[f"{unwanted}s"]
    return body


class TextDeltas:
    def __init__(self, *, diarized: bool) -> None:
        self._diarized = diarized
        self._deltas: list[str] = []
        self._languages: list[str] = []
        self._last: Segment | None = None

    def events(self, segment: Segment) -> list[dict[str, Any]]:
        self._deltas.append((space_between(self._last, segment) if self._last else "") + segment.text)
        self._languages.append(segment.language)
        self._last = segment
        delta, whole = {"type": "transcript.text.delta", "delta": self._deltas[-1]}, diarized_segment(segment)
        return [delta | {"segment_id": whole["id"]}, whole] if self._diarized else [delta]

    def done(self) -> dict[str, Any]:
        text = "".join(self._deltas)
        return {"type": "transcript.text.done", "text": text, "languages": _languages(self._languages)}


def _languages(codes: Iterable[str]) -> list[dict[str, str]]:
    return [{"code": code} for code in dict.fromkeys(codes)]
