"""This module reads the cues of SRT and WebVTT."""

import html
import re
from typing import NamedTuple

_TIME = r"(?:\d+:)?\d\d?:\d\d[.,]\d{1,3}"
_TIMING = re.compile(rf"(?m)^[ \t]*({_TIME})[ \t]*-->[ \t]*({_TIME}).*\n?")
_VOICE = re.compile(r"<v(?:\.\S*)? ([^>]+)>")
_MARKUP = re.compile(r"</?(?:[ibuvc]|font|lang|ruby|rt)\b[^>]*>|<[\d:.]+>|\{\\[^}]*\}")


class ReadCue(NamedTuple):
    start: int  # The times are in milliseconds.
    end: int
    lines: list[str]
    voice: str | None
    line_number: int


def is_subtitles(text: str) -> bool:
    return bool(_TIMING.search(text[:4096].replace("\r", "\n")))


def read_cues(text: str) -> list[ReadCue]:
    """Return the cues without their markup. A cue ends at an empty line, or at the next cue's number."""
    head, *parts = _TIMING.split(text := re.sub("\r\n?", "\n", text))
    cues, line_number = [], head.count("\n") + 1
    for start, end, rest in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        body = re.split(r"(?:^|\n)\s*\n|\n\d+\s*\n\Z", rest)[0]
        voice, plain = _VOICE.search(body), _MARKUP.sub("", body).replace("\N{WORD JOINER}", "")
        lines = [
            " ".join(line.split())
            for line in (html.unescape(plain) if "WEBVTT" in head else plain).split("\n")
        ]
        name = voice and html.unescape(voice[1]).strip()
        cues.append(
            ReadCue(
                _milliseconds(start), _milliseconds(end), list(filter(None, lines)), name, line_number + 1
            )
        )
        line_number += 1 + rest.count("\n")
    return cues


def _milliseconds(time: str) -> int:
    places = reversed(time.replace(",", ".").split(":"))
    return round(1000 * sum(float(part) * 60**power for power, part in enumerate(places)))
