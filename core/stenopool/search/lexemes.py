"""This module gives the lexemes under which a passage is indexed, and those that a query needs.

The index only narrows the search, and `Passage.find` has the last word. Each pair of neighbouring words is
a lexeme too, so a rare phrase of common words is as quick to find as a rare word. Lexemes contain no
ASCII punctuation, so they need no escaping in Postgres' or SQLite's query language.
"""

import re
import zlib
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise, product
from typing import NamedTuple

from stenopool.search.passages import Passage
from stenopool.search.query import Query, Words, speaker_key
from stenopool.text.chinese import forms_of

# A passage that is too large for a tsvector has this in place of its words, and is read for every query.
_OVERSIZED = "oversized"
_MAX_PASSAGE_CHARACTERS = 100_000
_MAX_WORD_CHARACTERS = 40
_INDEXED_PHRASE_WORDS = 4  # Only this many words at the start of a phrase are looked up.
_SIGN = re.compile(r"[^a-z0-9\x80-\U0010ffff]")


class Syntax(NamedTuple):
    """How a database's query language writes a lexeme, a prefix, "and" and "or"."""

    exact: str
    prefix: str
    both: str
    either: str


TSQUERY_SYNTAX = Syntax("'{}'", "'{}':*", " & ", " | ")
FTS5_SYNTAX = Syntax('"{}"', '"{}"*', " AND ", " OR ")


def passage_lexemes(passage: Passage, tenant: str) -> str:
    found: set[str] = set()
    for segment, spellings in passage.with_next().spellings():
        for onward, own in spellings:
            words = onward[: own + _INDEXED_PHRASE_WORDS - 1]
            found.update(map(_word, words), map(_pair, pairwise(words)))
        if segment.speaker:
            found.add(_hashed("s", speaker_key(segment.speaker)))
    text = " ".join(sorted(found))
    return f"{_hashed('t', tenant)} {text if len(text) <= _MAX_PASSAGE_CHARACTERS else _OVERSIZED}"


def query_expression(query: Query, tenant: str | None, syntax: Syntax) -> str:
    """Return an expression that every passage with a hit satisfies."""

    def any_of(lexemes: Iterable[str], pattern: str) -> str:
        return f"({syntax.either.join(map(pattern.format, lexemes))})"

    def of_spelling(words: Words, is_prefix: bool) -> str:
        # An index may hold a Chinese character in any of its forms.
        whole = list(map(forms_of, words[:_INDEXED_PHRASE_WORDS]))
        prefixes = [map(_word, whole.pop())] if is_prefix and len(words) <= _INDEXED_PHRASE_WORDS else []
        pairs = [map(_pair, product(left, right)) for left, right in pairwise(whole)]
        exact = pairs or [map(_word, forms) for forms in whole]
        needed = [any_of(own, syntax.exact) for own in exact] + [
            any_of(own, syntax.prefix) for own in prefixes
        ]
        return syntax.both.join(needed)

    terms = [
        syntax.either.join(of_spelling(s, term.is_prefix) for term in either for s in term.spellings)
        for either in query.terms
    ]
    is_indexed = query.speaker and not query.speaker.startswith(
        "channel "
    )  # An unnamed channel has no lexeme.
    speaker = [_hashed("s", query.speaker or "")] if is_indexed else []
    every = syntax.both.join(f"({needed})" for needed in [*terms, *speaker])
    of_tenant = [_hashed("t", tenant)] if tenant else []
    return syntax.both.join([f"({_OVERSIZED}{syntax.either}{every})", *of_tenant])


@lru_cache(maxsize=2**16)
def _word(word: str) -> str:
    return "w" + _SIGN.sub("x", word[:_MAX_WORD_CHARACTERS])


def _pair(words: tuple[str, str]) -> str:
    return _hashed("p", " ".join(words))


def _hashed(kind: str, text: str) -> str:
    return f"{kind}{zlib.crc32(text.encode(errors='replace')):x}"
