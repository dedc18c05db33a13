"""This module finds the words, on any channel, that say what kind of secret is about to be spoken."""

import re
from bisect import bisect_right
from typing import NamedTuple

from stenopool_worker.redaction.recording_text import RecordingText

_CONTEXT_SECONDS = 20
# For each kind: the phrases that announce such a secret, and the words that only make it likely.
_PATTERNS = {
    "card": (
        r"(?:card|visa|master ?card|amex) number|security code|cv[vc]2?|expir(?:y|ation|es)|on the back",
        "cards?|visa|master ?card|amex|american express",
    ),
    "account": (
        r"(?:account|routing|member(?:ship)?|policy|customer|patient) (?:number|id)|sort code|iban",
        "accounts?",
    ),
    "phone": (
        r"(?:(?:tele|cell)?phone|mobile|cell|fax|contact|callback) number|area code|extension"
        r"|(?:my|your) number",
        r"(?:tele|cell)?phone|mobile|fax|(?:call|reach|text|ring) (?:me|us|you|him|her|back)",
    ),
    "email": (r"e-?mail(?: address)?", "e-?mails"),
    "address": (r"zip(?: code)?|post(?:al)? ?code", r"address|(?:live[sd]?|living) (?:at|on)"),
    "number": (
        r"social security|your social|ssn|pin|pass(?:code|word)|(?:passport|licen[sc]e) number|date of birth",
        "code|born",
    ),
    "ending": (r"last (?:four|4)|(?:ends|ending) (?:in|with)", "digits"),
    "name": (r"(?:sur)?name|spell(?:ed|ing|s)?", "spelt"),
    "amount": ("amount|balance|price|costs?|total", "pay"),
}
_CUE = re.compile(
    "|".join(
        rf"\b(?:(?P<{kind}>{sure})|(?P<maybe_{kind}>{likely}))\b"
        for kind, (sure, likely) in _PATTERNS.items()
    ),
    re.IGNORECASE,
)


class Cue(NamedTuple):
    time: float
    kind: str
    is_announcement: bool


class Context:
    def __init__(self, recording: RecordingText) -> None:
        self._recording = recording
        found = ((match.start(), match.lastgroup or "") for match in _CUE.finditer(recording.text))
        self._cues = sorted(
            Cue(recording.word_at(offset).start, name.removeprefix("maybe_"), name in _PATTERNS)
            for offset, name in found
        )

    def cues_before(self, offset: int) -> list[Cue]:
        """Return the cues that were spoken shortly before this place in the text, the latest first."""
        time = self._recording.word_at(offset).start
        first = bisect_right(self._cues, time - _CONTEXT_SECONDS, key=lambda cue: cue.time)
        stop = bisect_right(self._cues, time, key=lambda cue: cue.time)
        return self._cues[first:stop][::-1]

    def suggests(self, kind: str, offset: int) -> bool:
        return any(cue.kind == kind for cue in self.cues_before(offset))


def has_cue(text: str) -> bool:
    return bool(_CUE.search(text))
