"""This module reads a search query, and reduces words to the form in which they are compared."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from stenopool.errors import StenopoolError
from stenopool.formats.text import without_diacritics
from stenopool.text.matching import find_tokens, folded

MAX_QUERY_CHARACTERS = 256
MAX_PHRASE_WORDS = 64

_QUOTES = '"“”„‟«»「」『』'
_TERM = re.compile(rf"[{_QUOTES}]([^{_QUOTES}]*)[{_QUOTES}]?\*?|([^\s{_QUOTES}]+)")
_INVISIBLE = re.compile("[\u00ad\u0640\u200b-\u200f\u2060\ufeff]")
_WITHIN_WORD = re.compile("['.,:&%@$€£]")


@dataclass(frozen=True)
class Term:
    """A term is a word or a phrase. With `is_prefix`, its last word may go on."""

    words: tuple[str, ...]
    is_prefix: bool = False

    def begins_at(self, words: Sequence[str], position: int) -> bool:
        found = words[position : position + len(self.words)]
        if len(found) < len(self.words) or tuple(found[:-1]) != self.words[:-1]:
            return False
        return found[-1].startswith(self.words[-1]) if self.is_prefix else found[-1] == self.words[-1]


@dataclass(frozen=True)
class Query:
    terms: tuple[Term, ...]
    speaker: str | None = None  # It has passed through `speaker_key`.


def parse_query(text: str, speaker: str | None = None) -> Query:
    """Read words, "quoted phrases" and prefixes*. Words with no space between, as `e-mail`, are a phrase."""
    if len(text) > MAX_QUERY_CHARACTERS:
        raise _invalid(f"A query may have {MAX_QUERY_CHARACTERS} characters.")
    terms = [
        Term(tuple(words), match[0].rstrip(_QUOTES + " ").endswith("*"))
        for match in _TERM.finditer(unicodedata.normalize("NFKC", text))
        if (words := search_words(match[1] or match[2] or ""))
    ]
    if not terms:
        raise _invalid("The query has no word in it.")
    if any(len(term.words) > MAX_PHRASE_WORDS for term in terms):
        raise _invalid(
            f"A phrase may have {MAX_PHRASE_WORDS} words, or characters of a script without spaces."
        )
    return Query(tuple(dict.fromkeys(terms)), speaker_key(speaker or "") or None)


def search_words(text: str) -> list[str]:
    """Return the words without case, accents or punctuation. In Chinese and the like, each letter is one."""
    plain = text if text.isascii() else _INVISIBLE.sub("", unicodedata.normalize("NFKC", text))
    return [word for token in find_tokens(plain) if (word := _bare(token[0]))]


def speaker_key(name: str) -> str:
    return " ".join(without_diacritics(folded(name)).split())


@lru_cache(maxsize=2**16)
def _bare(token: str) -> str:
    return _WITHIN_WORD.sub("", without_diacritics(folded(token)).replace("ı", "i"))


def _invalid(message: str) -> StenopoolError:
    return StenopoolError("invalid_query", message, "q")
