"""This module reads a search query, and reduces words to the form in which they are compared."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from stenopool.errors import StenopoolError
from stenopool.formats.text import without_diacritics
from stenopool.text.chinese import in_each_script
from stenopool.text.matching import caseless, find_tokens, folded
from stenopool.text.placeholders import PLACEHOLDER

MAX_QUERY_CHARACTERS = 256

_QUOTES = '"“”„‟«»「」『』'
_TERM = re.compile(rf"(?:(?<!\S)[-−–])?(?:[{_QUOTES}]([^{_QUOTES}]*)[{_QUOTES}]?\*?|([^\s{_QUOTES}]+))")
_EXCLUDES = re.compile(r"[-−–][^\d\s]")  # Before a digit, the sign belongs to a number.
_FILTER = re.compile(r"([^\W\d][\w.]+):(?!//)\S")
_INVISIBLE = re.compile("[\u00ad\u0640\u200b-\u200f\u2060\ufeff]")
_WITHOUT_MEANING = re.compile(r"['&%@$€£]|[.,](?=\d{3}(?!\d))|(?<=\d)[+#]+")
_WITHIN_WORD = re.compile(r"(?<=\w)['’‐‑-](?=\w)|(?<=[^\W\d])\.(?=[^\W\d])")
_PLACEHOLDER_IN_ANY_CASE = re.compile(PLACEHOLDER.pattern, re.IGNORECASE)

Words = tuple[str, ...]


@dataclass(frozen=True)
class Term:
    """A term is a word or a phrase, in each of its spellings. With `is_prefix`, its last word is a prefix."""

    spellings: tuple[Words, ...]
    is_prefix: bool = False

    def begins_within(self, words: Words, count: int) -> bool:
        """Say whether the term begins at one of the first `count` words."""
        return any(
            self._is_same(words[first : first + len(wanted)], wanted)
            for wanted in self.spellings
            for first in range(count)
            if words[first].startswith(wanted[0])
        )

    def _is_same(self, found: Words, wanted: Words) -> bool:
        if not self.is_prefix or len(found) < len(wanted):
            return found == wanted
        return found[:-1] == wanted[:-1] and found[-1].startswith(wanted[-1])


@dataclass(frozen=True)
class Query:
    terms: tuple[Term, ...]
    speaker: str | None = None  # Normalised by `speaker_key`.
    excluded: tuple[Term, ...] = ()


def parse_query(text: str, speaker: str | None = None) -> Query:
    """Read words, "quoted phrases", prefixes* and -exclusions. Joined words, as `e-mail`, are a phrase."""
    if len(text) > MAX_QUERY_CHARACTERS:
        raise _invalid(f"A query may have {MAX_QUERY_CHARACTERS} characters.")
    plain = _PLACEHOLDER_IN_ANY_CASE.sub(lambda found: found[0].upper(), unicodedata.normalize("NFKC", text))
    wanted: dict[Term, None] = {}
    excluded: dict[Term, None] = {}
    for match in _TERM.finditer(plain):
        if match[2] and (named := _FILTER.match(plain, match.start(2))):
            raise _invalid(
                f"A query has no filter {named[1]}. To find those words, put them in quotation marks."
            )
        if all(spellings := _spellings_in_each_script(match[1] or match[2] or "")):
            term = Term(tuple(dict.fromkeys(spellings)), match[0].rstrip(_QUOTES + " ").endswith("*"))
            is_excluded = _EXCLUDES.match(match[0]) and not plain[: match.start()][-1:].strip()
            (excluded if is_excluded else wanted)[term] = None
    if not wanted:
        raise _invalid("The query has no word to find in it." if excluded else "The query has no word in it.")
    return Query(tuple(wanted), speaker_key(speaker or "") or None, tuple(excluded))


def spellings_of(text: str) -> tuple[Words, Words]:
    """Return the words without case, accents or punctuation. In unspaced scripts, each letter is a word.

    The first spelling divides "e-mail" and "Acme's" in two, and the second makes one word of each.
    """
    plain = text if text.isascii() else _INVISIBLE.sub("", unicodedata.normalize("NFKC", text))
    divided, (joined, joins) = _words(plain), _WITHIN_WORD.subn("", plain)
    return divided, _words(joined) if joins else divided


def speaker_key(name: str) -> str:
    return " ".join(without_diacritics(caseless(name)).split())


def _spellings_in_each_script(text: str) -> list[Words]:
    return [spelling for written in in_each_script(text) for spelling in spellings_of(written)]


def _words(text: str) -> Words:
    return tuple(word for token in find_tokens(text) if (word := _bare(token[0])))


@lru_cache(maxsize=2**16)
def _bare(token: str) -> str:
    return _WITHOUT_MEANING.sub("", without_diacritics(folded(token))).replace("ı", "i").replace(",", ".")


def _invalid(message: str) -> StenopoolError:
    return StenopoolError("invalid_query", message, "q")
