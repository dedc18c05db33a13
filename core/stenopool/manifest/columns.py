"""This module says what each of a manifest's columns means, and turns a row's cells into its fields."""

import difflib
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from stenopool.errors import StenopoolError
from stenopool.options import Decoding, JobOptions
from stenopool.parsing.times import as_seconds
from stenopool.parsing.typed_input import PADDING

SOURCE_NAMES = ("source", "url", "uri", "audio_filepath", "path")
OPTIONS = ("source", *JobOptions.model_fields, *Decoding.model_fields)
PART = ("offset", "duration")
OWN = "metadata."
# Datasets often have these columns, so they are not taken for misspellings of `speakers` and the like.
_USUAL_DATA = ("speaker", "channel", "timestamp", "sources")
_WISH_TO_REDACT = re.compile("redact|anonym|pseudonym|censor|scrub|saniti[sz]|schw.rz|(?<![a-z])(?:pii|mask)")


class Row(NamedTuple):
    place: str  # Errors name this, as in "Line 7".
    fields: dict[str, Any]


class Columns:
    def __init__(self, meanings: Sequence[str]) -> None:
        """Take what the user has said of some columns, each as `HEADING=MEANING`."""
        pairs = [meaning.rpartition("=")[::2] for meaning in meanings]
        self.told = {_bare(heading): plain_name(meaning) for heading, meaning in pairs}
        self._meanings: dict[str, str] = {}
        if "" in self.told or not {*self.told.values()} <= {*OPTIONS, *PART}:
            raise invalid(
                "--column takes HEADING=MEANING, where the meaning is source, metadata or an option."
            )

    def is_source(self, heading: str) -> bool:
        by_name = "source" not in self.told.values() and _bare(heading) in SOURCE_NAMES
        return self.told.get(_bare(heading), "source" if by_name else "") == "source"

    def meaning_of(self, heading: str) -> str:
        """Return `source`, an option's name, `offset`, `duration`, or a key that starts with `metadata.`."""
        if heading not in self._meanings:
            self._meanings[heading] = "source" if self.is_source(heading) else self._other_meaning(heading)
        return self._meanings[heading]

    def meaning_if_clear(self, heading: str) -> str | None:
        with suppress(StenopoolError):
            return "metadata" if (meaning := self.meaning_of(heading)).startswith(OWN) else meaning
        return None

    def check_all_are_used(self) -> None:
        if absent := self.told.keys() - set(map(_bare, self._meanings)):
            raise invalid(f"--column: the manifest has no column {min(absent)}.")

    def _other_meaning(self, heading: str) -> str:
        name, bare = plain_name(heading), _bare(heading)
        if (told := self.told.get(bare)) or name.startswith(OWN):
            return OWN + name if told == "metadata" else told or name
        if bare in (*OPTIONS[1:], *PART):
            return bare
        close = ["redact"] if _WISH_TO_REDACT.search(name) else []
        close = difflib.get_close_matches(bare, OPTIONS, n=1, cutoff=0.85) or close
        if close and bare not in (*_USUAL_DATA, "source") and "." not in name[:-1]:
            flag = f'--column "{heading}='
            raise invalid(
                f'there is no option {name}. Give {flag}{close[0]}", or {flag}metadata" to keep it as data.'
            )
        return OWN + name


@contextmanager
def errors_prefixed_with(place: str) -> Iterator[None]:
    try:
        yield
    except StenopoolError as error:
        name = (error.param or "").removeprefix("decoding.").partition(".")[0]
        may_be_data = place.startswith("Line") and name in (*OPTIONS[1:], *PART) and "redact" not in name
        remedy = f". To keep the column as data, give --column {name}=metadata." if may_be_data else ""
        message = error.message.removesuffix(".") if remedy else error.message
        raise type(error)(error.code, f"{place}: {message}{remedy}", error.param) from None


def rank(heading: str) -> int:
    """Order the columns that may hold the source. The lowest does, and the others are data."""
    return SOURCE_NAMES.index(name) if (name := plain_name(heading)) in SOURCE_NAMES else 0


def plain_name(heading: str) -> str:
    return re.sub(r"[\s-]+", "_", heading.strip(PADDING).lower())


def row_fields(given: Mapping[str, Any], data: Mapping[str, Any]) -> dict[str, Any]:
    """Return a row's source and options. Its decoding settings and its own data join those objects."""
    fields = {name: value for name, value in given.items() if name in ("source", *JobOptions.model_fields)}
    decoding = {name: value for name, value in given.items() if name in Decoding.model_fields}
    for name, more in {"metadata": data, "decoding": decoding}.items():
        if more and isinstance(whole := fields.get(name) or {}, dict):
            fields[name] = {**more, **whole}
    return part_fields(given) | fields


def part_fields(data: Mapping[str, Any]) -> dict[str, float]:
    """Return the `start` and the `end` that a row's `offset` and `duration` stand for.

    A duration alone only describes the recording, and is often rounded, so it cuts nothing off.
    """
    if data.get("offset") is None:
        return {}
    start, length = (_seconds(data, name) for name in PART)
    return {"start": start, "end": round(start + length, 6)} if length else {"start": start}


def invalid(message: str, param: str = "file") -> StenopoolError:
    return StenopoolError("invalid_manifest", message, param)


def _bare(heading: str) -> str:
    """Return a heading's plain name without the punctuation around it, as in `Redact?`."""
    return plain_name(heading).strip("_?:*!.\"'")


def _seconds(data: Mapping[str, Any], name: str) -> float:
    try:
        if (seconds := float(as_seconds(data.get(name) or 0))) < 0:
            raise ValueError("it must be seconds from 0")
    except (ValueError, TypeError, OverflowError) as error:
        raise invalid(f"{name}: {error}", name) from None
    return seconds
