"""This module gives the lexemes under which a passage is indexed, and those that a query needs.

The index only narrows the search, and `Passage.find` has the last word. Each pair of neighbouring words is
a lexeme too, so a rare phrase of common words is as quick to find as a rare word. A lexeme holds no ASCII
but letters and digits, which neither database's query language gives a meaning.
"""

import re
import zlib
from itertools import pairwise
from typing import NamedTuple

from stenopool.search.passages import Passage
from stenopool.search.query import Query, speaker_key

# A passage that is too large for a tsvector has this in place of its words, and is read for every query.
OVERSIZED = "oversized"
_MAX_PASSAGE_CHARACTERS = 100_000
_MAX_WORD_CHARACTERS = 40
_INDEXED_PHRASE_WORDS = 4  # So many words at the beginning of a phrase are looked up.
_SIGN = re.compile(r"[^a-z0-9\x80-\U0010ffff]")


class Lexeme(NamedTuple):
    text: str
    is_prefix: bool = False


def tenant_lexeme(tenant: str) -> str:
    return _hashed("t", tenant)


def passage_lexemes(passage: Passage, tenant: str) -> str:
    found = set()
    for segment, onward, own in passage.words_by_segment():
        words = onward[: own + _INDEXED_PHRASE_WORDS - 1]
        found |= {*map(_word, words), *map(_pair, pairwise(words))}
        if segment.speaker:
            found.add(_hashed("s", speaker_key(segment.speaker)))
    text = " ".join(sorted(found))
    return f"{tenant_lexeme(tenant)} {text if len(text) <= _MAX_PASSAGE_CHARACTERS else OVERSIZED}"


def query_lexemes(query: Query) -> list[Lexeme]:
    """Return lexemes that every passage with a hit has, unless it is oversized."""
    needed = [Lexeme(_hashed("s", query.speaker))] if query.speaker else []
    for term in query.terms:
        whole = list(term.words[:_INDEXED_PHRASE_WORDS])
        if term.is_prefix and len(term.words) <= _INDEXED_PHRASE_WORDS:
            needed.append(Lexeme(_word(whole.pop()), is_prefix=True))
        needed += map(Lexeme, map(_pair, pairwise(whole)) if len(whole) > 1 else map(_word, whole))
    return list(dict.fromkeys(needed))


def _word(word: str) -> str:
    return "w" + _SIGN.sub("x", word[:_MAX_WORD_CHARACTERS])


def _pair(words: tuple[str, str]) -> str:
    return _hashed("p", " ".join(words))


def _hashed(kind: str, text: str) -> str:
    return f"{kind}{zlib.crc32(text.encode(errors='replace')):x}"
