"""This module finds the dates that come with words such as "born" or "date of birth"."""

import re
from collections.abc import Iterator

from stenopool_worker.redaction import english
from stenopool_worker.redaction.context import Context
from stenopool_worker.redaction.recording_text import Finding, RecordingText

_NUMBER = rf"\d+(?:st|nd|rd|th|er|ème|[º°])?|{'|'.join(english.NUMBER_WORDS | english.ORDINALS)}"
_MONTH = "|".join(english.MONTHS)
_PART = rf"(?:{_NUMBER}|{_MONTH})\b"
_JOINT = rf"(?:[ ,./'’-]|\b(?:of|the|in|year|de|del|do|di|{'|'.join(english.FILLERS)})\b)+"
_DATE = re.compile(rf"\b{_PART}(?:{_JOINT}{_PART})*", re.IGNORECASE)
_HAS_MONTH = re.compile(rf"\b(?:{_MONTH})\b", re.IGNORECASE)
_FEWEST_PARTS = 2


def find_birth_dates(recording: RecordingText, context: Context) -> Iterator[Finding]:
    for date in _DATE.finditer(recording.text):
        has_cue = context.suggests("birth_date", date.start()) or context.is_followed_by(
            "birth_date", date.end() - 1
        )
        if has_cue and _is_date(date[0]):
            yield Finding("birth_date", [date.span()])


def _is_date(text: str) -> bool:
    """Say whether the text is more than one small number, or than a verb such as "may"."""
    parts = re.findall(rf"\b{_PART}", text, re.IGNORECASE)
    is_month = bool(_HAS_MONTH.fullmatch(text)) and text.lower() not in ("may", "march")
    return len(parts) >= _FEWEST_PARTS or is_month or bool(re.search(r"\d{4}", text))
