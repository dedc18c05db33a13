"""This module holds what the forms of a manifest share: a row, and the rules for the names of its fields."""

import difflib
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from stenopool.errors import StenopoolError
from stenopool.options import Decoding, JobOptions
from stenopool.parsing.times import as_seconds

DELIMITERS = ",;\t|"
PADDING = " \t\r\n\N{NO-BREAK SPACE}\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}"
SOURCE_NAMES = ("source", "url", "uri", "audio_filepath", "path")
OPTIONS = ("source", *JobOptions.model_fields, *Decoding.model_fields)
OWN = "metadata."
# Other tables have columns of these names too. They set their option, and are also kept in the metadata.
ALSO_DATA = ("start", "end", "track", "speakers", "channel_names")
# Datasets often have these columns, so they are not taken for misspellings of `speakers` and the like.
_USUAL_DATA = ("speaker", "channel", "timestamp", "sources")


class Row(NamedTuple):
    place: str  # Errors name this, as in "Line 7".
    fields: dict[str, Any]


@contextmanager
def errors_prefixed_with(place: str) -> Iterator[None]:
    try:
        yield
    except StenopoolError as error:
        remedy = f". To keep it as data, name it {OWN}{error.param}." if error.param in ALSO_DATA else ""
        raise type(error)(error.code, f"{place}: {error.message}{remedy}", error.param) from None


def plain_name(heading: str) -> str:
    return re.sub(r"[\s-]+", "_", heading.strip(PADDING).lower())


def check_is_no_slip(name: str, options: Collection[str]) -> None:
    """Refuse a name that is nearly an option's, since that option would silently have no effect."""
    if name not in _USUAL_DATA and (close := difflib.get_close_matches(name, options, n=1, cutoff=0.85)):
        raise invalid(f"there is no option {name}. Write {close[0]}, or {OWN}{name} to keep it as data.")


def part_fields(data: Mapping[str, Any]) -> dict[str, float]:
    """Return the `start` and the `end` that a row's `offset` and `duration` stand for.

    A duration alone only describes the recording, and is often rounded, so it cuts nothing off.
    """
    if data.get("offset") is None:
        return {}
    start, length = (_seconds(data, name) for name in ("offset", "duration"))
    return {"start": start, "end": round(start + length, 6)} if length else {"start": start}


def invalid(message: str) -> StenopoolError:
    return StenopoolError("invalid_manifest", message, "file")


def _seconds(data: Mapping[str, Any], name: str) -> float:
    cause = "it must be seconds from 0"
    try:
        if (seconds := float(as_seconds(data.get(name) or 0))) >= 0:
            return seconds
    except ValueError as error:
        cause = str(error)
    except (TypeError, OverflowError):
        pass
    raise invalid(f"{name}: {cause}. To keep it as data, name it {OWN}{name}.")
