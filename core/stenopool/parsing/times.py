"""This module reads times within a recording, and dates, as people type them."""

import re
import unicodedata
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

MAX_SECONDS = 1000 * 3600
_NUMBER = r"(?:[0-9]{1,9}(?:[.,][0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]{1,2})?"
_CLOCK = re.compile(rf"(-?)(?:(?:([0-9]{{1,4}}):)?([0-9]{{1,4}}):)?({_NUMBER}) ?s?")
_GROUPED = re.compile(r"[0-9]{1,3}(?:([ ,.'])[0-9]{3})+(?!\1)[.,][0-9]+|[0-9]{1,3}(?:[ '][0-9]{3})+")
_AMBIGUOUS = re.compile(r"[1-9][0-9]{0,2},[0-9]{3}")
_TIMECODE = re.compile(r"([0-9]+:[0-9]+:[0-9]+)[:;]([0-9]+)")
_OFFSET_AFTER_SPACE = re.compile(r"(:[0-9.]+) ([0-9]{2}:?[0-9]{2})$")


def as_seconds(given: Any) -> Any:
    """Turn a time such as `90.5`, `1:30.5` or `00:01:30,500` into seconds."""
    if isinstance(given, bool):
        raise ValueError("it must be seconds, or a time such as 1:02:03.5")
    if not isinstance(given, str):
        return given
    text = unicodedata.normalize("NFKC", given).strip()
    if _AMBIGUOUS.fullmatch(text):
        decimal, whole = text.replace(",", "."), text.replace(",", "")
        raise ValueError(f"{text} has two readings; write {decimal} or {whole}")
    if grouped := _GROUPED.fullmatch(text):
        text = re.sub(f"[{grouped[1] or ''} ']", "", text)
    if timecode := _TIMECODE.fullmatch(text):
        if int(timecode[2]):
            raise ValueError("frames need a frame rate; write a fraction of a second, as in 1:02:03.5")
        text = timecode[1]
    if not (clock := _CLOCK.fullmatch(text)):
        raise ValueError("it must be seconds, or a time such as 1:02:03.5")
    sign, hours, minutes, seconds = clock.groups()
    total = 3600 * int(hours or 0) + 60 * int(minutes or 0) + float(seconds.replace(",", "."))
    return -total if sign else total


def _with_plus(given: Any) -> Any:
    """Restore the plus sign of a time zone, which reads as a space if a query did not escape it."""
    return _OFFSET_AFTER_SPACE.sub(r"\1+\2", given.strip()) if isinstance(given, str) else given


def _in_utc(moment: datetime) -> datetime:
    if not 1 < moment.year < 9999:  # Another time zone could take it out of the calendar.
        raise ValueError("the year must lie between 2 and 9998")
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


Seconds = Annotated[float, BeforeValidator(as_seconds)]
# A date, or a date with a time, in ISO 8601. Without a time zone it is in UTC.
Moment = Annotated[datetime, BeforeValidator(_with_plus), AfterValidator(_in_utc)]
