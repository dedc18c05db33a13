"""This module writes a transcript as plain text, in paragraphs."""

import re
import unicodedata
from typing import Literal

from stenopool.transcript import Segment, Transcript, ends_sentence, joined_text, label_of

Normalization = Literal["basic", "basic_without_diacritics"]

_PARAGRAPH_PAUSE_SECONDS = 2
_PARAGRAPH_CHARACTERS = 600
# Accents, and the optional points of Hebrew and Arabic. Other scripts' marks are their vowels.
_DIACRITICS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0670]")
_PLAIN_LETTERS = str.maketrans(
    {"ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "đ": "d", "ð": "d", "þ": "th", "ł": "l"}
)


def paragraphs(transcript: Transcript, normalization: Normalization | None) -> str:
    """Return the paragraphs. Normalised text has no labels, which would be scored as words."""
    groups: list[list[Segment]] = []
    for segment in transcript.segments:
        if not groups or _starts_paragraph(groups[-1], segment):
            groups.append([])
        groups[-1].append(segment)
    if normalization:
        return "\n".join(normalized(joined_text(group), normalization) + "\n" for group in groups)
    return "\n".join(_label(group[0]) + joined_text(group) + "\n" for group in groups)


def normalized(text: str, normalization: Normalization) -> str:
    lower = unicodedata.normalize("NFKC", text).lower()
    words = "".join(" " if unicodedata.category(character)[0] in "PS" else character for character in lower)
    if normalization == "basic_without_diacritics":
        bare = _DIACRITICS.sub("", unicodedata.normalize("NFD", words))
        words = unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS)
    return " ".join(words.split())


def _starts_paragraph(paragraph: list[Segment], segment: Segment) -> bool:
    last = paragraph[-1]
    if (segment.channel, segment.speaker, segment.language) != (last.channel, last.speaker, last.language):
        return True
    pause, length = segment.start - last.end, sum(len(earlier.text) for earlier in paragraph)
    tolerance = 1 if ends_sentence(last.text) else 3
    return pause >= tolerance * _PARAGRAPH_PAUSE_SECONDS or length >= tolerance * _PARAGRAPH_CHARACTERS


def _label(segment: Segment) -> str:
    return f"{label}: " if (label := label_of(segment)) else ""
