"""This module turns form fields, flags and JSON into values, and Pydantic's errors into our own."""

import codecs
import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import pydantic_core
from pydantic import BaseModel, ValidationError

from stenopool.errors import StenopoolError, printable
from stenopool.parsing.phrases import split_terms
from stenopool.parsing.speakers import named_samples

_LISTS = ("languages", "translate_to", "temperatures", "suppress_tokens", "source_buckets", "output_buckets")
# A space can be part of a pattern, and an empty line counts in a grammar's line numbers.
_VERBATIM = ("grammar", "script", "suppress_regex")

Model = TypeVar("Model", bound=BaseModel)


def parsed(model: type[Model], fields: Mapping[str, Any], code: str = "invalid_option") -> Model:
    """Validate what a user gave, or raise an error that names the first wrong field."""
    try:
        return model.model_validate(fields)
    except ValidationError as invalid:
        first = invalid.errors()[0]
        param = printable(".".join(map(str, first["loc"][:3])))[:100] or None
        cause = "there is no such option" if first["type"] == "extra_forbidden" else first["msg"]
        cause = printable(cause.removeprefix("Value error, "))[:300]
        raise StenopoolError(code, f"{param}: {cause}" if param else cause, param) from None


def from_text(fields: Mapping[str, Sequence[str]]) -> dict[str, Any]:
    """Turn form fields or flags into the values that JSON would hold. An empty one is unset."""
    values: dict[str, Any] = {}
    for name, texts in fields.items():
        last = texts[-1].strip() if texts else ""
        if (name in ("decoding", "metadata") and last) or (name == "output" and last.startswith("{")):
            values[name] = json_object(last.encode(errors="replace"), name)
        elif name == "model" and len(set(filter(None, map(str.strip, texts)))) > 1:
            message = "model: give one. To compare several, use `stenopool evaluate`."
            raise StenopoolError("invalid_option", message, name)
        elif name == "known_speakers":
            values[name] = _pairs(texts, name)
        elif name in ("redact_terms", "vocabulary"):
            values[name] = [term for text in texts for term in split_terms(text, name)]
        elif name in (
            "spelling",
            "questions",
        ):  # Each text is a whole table, left unstripped to keep its line numbers.
            values[name] = [text for text in texts if text.strip()]
        elif name == "channel_names":  # An empty name keeps its place.
            values[name] = ",".join(texts)
        elif name in ("include", "exclude", "sources", "redact", "column"):  # These may hold commas.
            values[name] = list(filter(None, map(str.strip, texts)))
        elif name in _LISTS:
            items = (
                item.strip(' \t\r"') for text in texts for item in re.split("[,\n]", text.strip().strip("[]"))
            )
            values[name] = list(filter(None, items))
        elif last:
            values[name] = texts[-1] if name in _VERBATIM else last
    return values


def json_object(text: bytes, param: str | None = None, what: str | None = None) -> dict[str, Any]:
    what = what or param or "The body"
    try:
        value = pydantic_core.from_json(text.removeprefix(codecs.BOM_UTF8), allow_inf_nan=False)
    except ValueError as error:
        cause = str(error).replace("line 1 column", "column")  # A manifest counts its own lines.
        raise StenopoolError("invalid_json", f"{what} is not JSON: {cause}.", param) from None
    if not isinstance(value, dict):
        raise StenopoolError("invalid_json", f"{what} must be a JSON object.", param)
    return value


def _pairs(texts: Sequence[str], param: str) -> list[tuple[str, Any]]:
    """Return the (name, value) pairs in texts that are JSON objects or `NAME=VALUE`. Duplicates are kept."""
    return [
        pair
        for text in map(str.strip, texts)
        for pair in (
            json_object(text.encode(errors="replace"), param).items()
            if text.startswith("{")
            else named_samples(text)
        )
    ]
