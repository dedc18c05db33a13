"""This module writes a transcript as plain text, in paragraphs."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Literal

from stenopool.formats.timecodes import clock_time
from stenopool.segments import Segment, ends_sentence, joined_text, label_of

Normalization = Literal["basic", "basic_without_diacritics"]

_PARAGRAPH_PAUSE_SECONDS = 2
_PARAGRAPH_CHARACTERS = 600
# Accents, and the optional points of Hebrew and Arabic. Other scripts' marks are their vowels.
_DIACRITICS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0670]")
_PLAIN_LETTERS = str.maketrans(
    {"ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "đ": "d", "ð": "d", "þ": "th", "ł": "l"}
)


def paragraphs(
    segments: Iterable[Segment], normalization: Normalization | None, *, with_times: bool
) -> Iterator[str]:
    """Yield the paragraphs. Normalised text has no labels, which would be scored as words."""
    for number, group in enumerate(group_paragraphs(segments)):
        time, text = (
            f"[{clock_time(group[0].start)}] " if with_times else "",
            joined_text(group).replace("\n", " "),
        )
        text = normalized(text, normalization) if normalization else _label(group[0]) + text
        yield ("\n" if number else "") + time + text + "\n"


def group_paragraphs(segments: Iterable[Segment]) -> Iterator[list[Segment]]:
    group: list[Segment] = []
    for segment in segments:
        if group and _starts_paragraph(group, segment):
            yield group
            group = []
        group.append(segment)
    if group:
        yield group


def normalized(text: str, normalization: Normalization) -> str:
    lower = unicodedata.normalize("NFKC", text).lower()
    words = "".join(" " if unicodedata.category(character)[0] in "PS" else character for character in lower)
    if normalization == "basic_without_diacritics":
        words = without_diacritics(words)
    return " ".join(words.split())


def without_diacritics(lower_case: str) -> str:
    bare = _DIACRITICS.sub("", unicodedata.normalize("NFD", lower_case))
    return unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS)


def _starts_paragraph(paragraph: list[Segment], segment: Segment) -> bool:
    last = paragraph[-1]
    if (segment.channel, segment.speaker, segment.language) != (last.channel, last.speaker, last.language):
        return True
    pause, length = segment.start - last.end, sum(len(earlier.text) for earlier in paragraph)
    tolerance = 1 if ends_sentence(last.text) else 3
    return pause >= tolerance * _PARAGRAPH_PAUSE_SECONDS or length >= tolerance * _PARAGRAPH_CHARACTERS


def _label(segment: Segment) -> str:
    return f"{label}: " if (label := label_of(segment)) else ""
