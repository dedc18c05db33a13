"""This module reads the options that say what to redact."""

import re
from functools import lru_cache
from typing import Any, Literal, get_args

from stenopool.parsing.phrases import check_list_size, clean_phrase, has_word, split_terms

RedactionKind = Literal[
    "name", "phone", "card", "account", "email", "address", "birth_date", "id", "password", "keypad", "number"
]
KINDS: tuple[RedactionKind, ...] = get_args(RedactionKind)
HIDDEN = "(hidden)"  # Replies show this in place of the terms, which are secrets themselves.

_BIRTH_DATE = re.compile(r"birth[ -]?date|dates?[ _-]of[ _-]birth|\bdob\b")
_EVERY, _NONE = {"all", "true", "yes", "y", "x", "1"}, {"none", "false", "no", "n", "0"}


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


def redaction_terms(given: Any) -> tuple[str, ...]:
    entries = split_terms(given, "redact_terms") if isinstance(given, str) else given
    if not isinstance(entries, list | tuple) or not set(map(type, entries)) <= {str}:
        raise ValueError("it must be a list of words and phrases")
    return _cleaned(tuple(entries))


@lru_cache(maxsize=4)  # Every row of a manifest comes with its batch's terms.
def _cleaned(entries: tuple[str, ...]) -> tuple[str, ...]:
    check_list_size(len(entries), sum(map(len, entries)))
    terms = tuple(dict.fromkeys(filter(None, map(clean_phrase, entries))))
    if not all(map(has_word, terms)) or (entries and not terms):
        raise ValueError("a term needs a letter or a digit")
    return terms
