"""This module checks which of a recording's secrets a transcript holds. It shares no code with redaction."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_DIGITS = "zero one two three four five six seven eight nine".split()  # noqa: SIM905
_TRIVIAL = {"at", "dot", "double", "triple", "oh", "a", "i", "of", "the"}
_TRIVIAL |= {"punto", "arroba", "punkt", "point", "arobase"}
_PLACEHOLDER = re.compile(r"\[[A-Z_]+\]")
_SLACK_SECONDS = 0.7

Transcript = dict[str, Any]


@dataclass(frozen=True)
class Secret:
    kind: str
    value: str
    start: float  # These are the times of the turns that it is spoken in.
    end: float

    def is_in(self, word: dict[str, Any]) -> bool:
        """Say whether the word gives away any digit, letter or word of the secret."""
        return self._is_near(word) and bool(_pieces(_PLACEHOLDER.sub("", word["word"])) & _pieces(self.value))

    def is_spoken_with(self, word: dict[str, Any]) -> bool:
        """Say whether the word is a part of the secret, perhaps one such as "dot" that gives nothing away."""
        return self.is_in(word) or (self._is_near(word) and word["word"].strip(" .,").lower() in _TRIVIAL)

    def _is_near(self, word: dict[str, Any]) -> bool:
        return bool(self.start - _SLACK_SECONDS < word["end"] and word["start"] < self.end + _SLACK_SECONDS)

    def found_in(self, transcript: Transcript) -> list[str]:
        return [word["word"].strip() for _, word in words_of(transcript) if self.is_in(word)]


def secrets_of(recording: Path) -> list[Secret]:
    listed = json.loads(recording.with_suffix(".pii.json").read_bytes())
    return [
        Secret("address" if "address" in one["type"] else one["type"], one["value"], one["start"], one["end"])
        for one in listed
    ]


def words_of(transcript: Transcript) -> Iterator[tuple[int | None, dict[str, Any]]]:
    return ((segment["channel"], word) for segment in transcript["segments"] for word in segment["words"])


def other_words(plain: Transcript, redacted: Transcript, secrets: Sequence[Secret]) -> tuple[list[str], int]:
    """Return the removed words that are of no secret, and the number of all such words.

    A word of a secret that was misheard is among them, so the share errs on the high side.
    """
    kept = [(channel, word) for channel, word in words_of(redacted) if not _PLACEHOLDER.search(word["word"])]
    others = [(c, word) for c, word in words_of(plain) if not any(s.is_spoken_with(word) for s in secrets)]
    removed = [
        word["word"].strip()
        for channel, word in others
        if any(_is_within(word, span) for span in redacted["redactions"])
        and not any(c == channel and _is_within(word, other) for c, other in kept)
    ]
    return removed, len(others)


def _is_within(word: dict[str, Any], times: dict[str, Any]) -> bool:
    return bool(times["start"] <= (word["start"] + word["end"]) / 2 <= times["end"])


def _pieces(text: str) -> set[str]:
    found = re.findall(r"[^\W\d_]+(?:'[a-z]+)?|[0-9]", text.lower().replace("'s", ""))
    return {str(_DIGITS.index(piece)) if piece in _DIGITS else piece for piece in found} - _TRIVIAL
