"""This module reads the options that say what to redact."""

import json
import os
import re
from contextlib import suppress
from typing import Any, Literal, get_args

from stenopool.parsing.phrases import check_list_size, clean_phrase, has_word, read_list

RedactionKind = Literal[
    "name", "phone", "card", "account", "email", "address", "birth_date", "id", "password", "keypad", "number"
]
KINDS: tuple[RedactionKind, ...] = get_args(RedactionKind)
HIDDEN = "(hidden)"  # Replies show this in place of the terms, which are secrets themselves.

_TERM = re.compile(r' *"[^"\n]*"|(?:[^,;\t\r\n，、；]|(?<=\d),(?=\d{3}\b))+')
_BIRTH_DATE = re.compile(r"birth[ -]?date|dates?[ _-]of[ _-]birth|\bdob\b")
_EVERY, _NONE = {"all", "true", "yes"}, {"none", "false", "no"}


def redaction_kinds(given: Any) -> tuple[str, ...]:
    text = ",".join(map(str, given)) if isinstance(given, list | tuple) else str(given)
    text = _BIRTH_DATE.sub("birth_date", text.lower())
    names = set(re.findall(r"""[^\s,;|"'\[\]\ufeff]+""", text))
    if names <= _NONE:
        return ()
    kinds = {re.sub("(?<=ss)es$|(?<!s)s$|-", "", name) for name in names - _EVERY}
    if unknown := kinds - set(KINDS):
        raise ValueError(f"there is no kind {min(unknown)[:40]}. Give all, or some of {', '.join(KINDS)}")
    return tuple(kind for kind in KINDS if kind in kinds or names & _EVERY)


def split_terms(text: str) -> list[str]:
    """Split a JSON list, or terms separated by lines or commas. A quoted term may contain commas."""
    text = text.removeprefix("\N{ZERO WIDTH NO-BREAK SPACE}").strip()
    if re.match(r'\[\s*"', text):
        with suppress(ValueError):
            return list(map(str, json.loads(text)))
    return [term for found in _TERM.findall(text) if (term := found.strip(' "[]'))]


def redaction_terms(given: Any) -> tuple[str, ...]:
    if isinstance(given, os.PathLike):  # A request cannot hold a path object, so a server reads no file here.
        given = read_list(given, "redact_terms")
    entries = split_terms(given) if isinstance(given, str) else given
    if not isinstance(entries, list | tuple) or not all(isinstance(entry, str) for entry in entries):
        raise ValueError("it must be a list of words and phrases")
    check_list_size(len(entries), sum(map(len, entries)))
    terms = tuple(dict.fromkeys(filter(None, map(clean_phrase, entries))))
    if not all(map(has_word, terms)):
        raise ValueError("a term needs a letter or a digit")
    return terms
