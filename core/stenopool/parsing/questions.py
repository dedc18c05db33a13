"""This module reads the option `questions`, which maps a name to a question or to a JSON Schema."""

import json
import re
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError

MAX_QUESTIONS = 100
_MAX_CHARACTERS, _MAX_NAME_CHARACTERS = 4000, 64
_FORM = 'give each as NAME=QUESTION, or all as a JSON object such as {"fee": "What fee was stated?"}'
_NAMED = re.compile(r"\s*([^=\n]+?)\s*=\s*(\S.*)")
_TYPED = re.compile(r"(.+):(boolean|integer|number|string)")

_Type = Literal["boolean", "integer", "number", "string", "array", "object", "null"]
Question = str | dict[str, JsonValue]


class _Schema(BaseModel):
    """These keywords are allowed. References and patterns are not, since a worker would fetch or run them."""

    model_config = ConfigDict(extra="forbid", strict=True)

    type: _Type | list[_Type] | None = None
    title: str = ""
    description: str = ""
    enum: list[JsonValue] | None = Field(None, min_length=1)
    const: JsonValue = None
    default: JsonValue = None
    examples: list[JsonValue] = []
    format: str = ""
    minimum: float = 0
    maximum: float = 0
    minLength: int = Field(0, ge=0)
    maxLength: int = Field(0, ge=0)
    items: "_Schema | None" = None
    minItems: int = Field(0, ge=0)
    maxItems: int = Field(0, ge=0)
    uniqueItems: bool = False
    properties: "dict[str, _Schema]" = {}
    required: list[str] = []
    additionalProperties: bool = True
    anyOf: "list[_Schema] | None" = Field(None, min_length=1)


def questions_in(texts: Sequence[str]) -> dict[str, Any]:
    """Read JSON objects, and lines such as `fee=What fee was stated?` or `refund:boolean=Was one given?`."""
    found: dict[str, Any] = {}
    for text in filter(None, map(str.strip, texts)):
        for name, question in json.loads(text).items() if text[0] == "{" else map(_pair, _lines(text)):
            if found.setdefault(name, question) != question:
                raise ValueError(f"two questions are named {name}")
    return found


def checked_questions(given: Any) -> Any:
    if isinstance(given, str) or (isinstance(given, list) and all(isinstance(text, str) for text in given)):
        given = questions_in([given] if isinstance(given, str) else given)
    if not isinstance(given, dict):
        raise ValueError(_FORM)
    if len(given) > MAX_QUESTIONS:
        raise ValueError(f"there may be {MAX_QUESTIONS}")
    for name, question in given.items():
        if not (0 < len(name) <= _MAX_NAME_CHARACTERS and name.strip() == name and name.isprintable()):
            raise ValueError(f"a name has up to {_MAX_NAME_CHARACTERS} characters, on one line")
        _check(name, question)
    return given


def as_schema(question: Question) -> dict[str, JsonValue]:
    return {"type": "string", "description": question} if isinstance(question, str) else question


def _check(name: str, question: Any) -> None:
    if len(json.dumps(question, ensure_ascii=False)) > _MAX_CHARACTERS:
        raise ValueError(f"{name} has more than {_MAX_CHARACTERS:,} characters")
    try:
        schema = _Schema.model_validate(as_schema(question))
    except ValidationError as invalid:
        first = invalid.errors()[0]
        cause = "this keyword is not supported" if first["type"] == "extra_forbidden" else first["msg"]
        raise ValueError(f"{'.'.join(map(str, [name, *first['loc'][:2]]))}: {cause}") from None
    if not schema.description.strip():
        raise ValueError(f"{name} needs its question, which in a JSON Schema is the description")


def _lines(text: str) -> list[str]:
    return [line for line in text.splitlines() if line.strip()]


def _pair(line: str) -> tuple[str, Question]:
    if not (named := _NAMED.fullmatch(line.rstrip())):
        raise ValueError(_FORM)
    typed = _TYPED.fullmatch(named[1])
    return (typed[1], {"type": typed[2], "description": named[2]}) if typed else (named[1], named[2])
