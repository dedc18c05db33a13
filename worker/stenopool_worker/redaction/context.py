"""This module finds the words, on any channel, that say what kind of secret is about to be spoken."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from typing import NamedTuple

from stenopool_worker.redaction import other_languages
from stenopool_worker.redaction.recording_text import Range, RecordingText

_CONTEXT_SECONDS, _AFTER_SECONDS = 20, 2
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
    "id": (
        r"social security|social insurance|(?:your|my) social|ssn|passport|national insurance|nhs|medicare"
        r"|(?:licen[sc]e|tax|id|i\.d\.|identity|identification|ni|insurance) (?:card )?number"
        r"|(?:national|tax|my|your) id|driv(?:er['’]?s|ing) licen[sc]e|(?:id|identity) card",
        "licen[sc]e|id",
    ),
    "password": (
        r"pin(?: number| code)?|pass ?(?:code|word|phrase)|(?:memorable|secret) word|security answer",
        "log-?in",
    ),
    "birth_date": (r"date of birth|birth ?date|d\.?o\.?b", "born|birthday"),
    "number": (r"(?:verification|access|one.time) code", "code"),
    "ending": (r"last (?:four|4)|(?:ends|ending) (?:in|with)", "digits"),
    "name": (r"(?:sur)?name|spell(?:ed|ing|s)?", "spelt"),
    "amount": ("amount|balance|price|costs?|total", "pay"),
}


def _compiled(patterns: Mapping[str, tuple[str, str]]) -> re.Pattern[str]:
    announcing = [f"(?P<{kind}>{sure})" for kind, (sure, _) in patterns.items()]
    likely = [f"(?P<maybe_{kind}>{words})" for kind, (_, words) in patterns.items()]
    return re.compile(rf"\b(?:{'|'.join(announcing + likely)})\b", re.IGNORECASE)


_CUE, _OTHER_LANGUAGES_CUE = _compiled(_PATTERNS), _compiled(other_languages.CUES)


class Cue(NamedTuple):
    time: float
    kind: str
    is_announcement: bool


class Context:
    def __init__(self, recording: RecordingText) -> None:
        self._recording = recording
        # In English, words such as "rib" and "handy" announce nothing.
        foreign = _OTHER_LANGUAGES_CUE.finditer(recording.text)
        self._matches = [match for match in foreign if recording.phrase_at(match.start()).language != "en"]
        self._matches += _CUE.finditer(recording.text)
        found = ((match.start(), match.lastgroup or "") for match in self._matches)
        self._cues = sorted(
            Cue(recording.word_at(offset).start, name.removeprefix("maybe_"), name in _PATTERNS)
            for offset, name in found
        )

    def announcements(self, kind: str) -> list[Range]:
        return [match.span() for match in self._matches if match.lastgroup == kind]

    def latest_announcement(self, offset: int) -> str | None:
        """Return the kind of secret that was last announced shortly before this place in the text."""
        return next((cue.kind for cue in self.cues_before(offset) if cue.is_announcement), None)

    def cues_before(self, offset: int) -> list[Cue]:
        """Return the cues that were spoken shortly before this place in the text, the latest first."""
        time = self._recording.word_at(offset).start
        first = bisect_right(self._cues, time - _CONTEXT_SECONDS, key=lambda cue: cue.time)
        stop = bisect_right(self._cues, time, key=lambda cue: cue.time)
        return self._cues[first:stop][::-1]

    def suggests(self, kind: str, offset: int) -> bool:
        return any(cue.kind == kind for cue in self.cues_before(offset))

    def is_followed_by(self, kind: str, offset: int) -> bool:
        """Say whether such a cue comes right after the word at this offset, as a German verb does."""
        time = self._recording.word_at(offset).end
        first, stop = (
            bisect_left(self._cues, t, key=lambda cue: cue.time) for t in (time, time + _AFTER_SECONDS)
        )
        return any(cue.kind == kind for cue in self._cues[first:stop])


def has_cue(text: str) -> bool:
    return bool(_CUE.search(text))
