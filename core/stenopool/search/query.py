"""This module reads a search query, and reduces words to the form in which they are compared."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache

from stenopool.errors import StenopoolError
from stenopool.formats.text import without_diacritics
from stenopool.models.languages import language_code
from stenopool.search import as_filter_text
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
_LONE_OR = 'OR stands between two words or phrases to find. To find the word itself, write "or".'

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
    terms: tuple[tuple[Term, ...], ...]  # A hit has one of the alternatives of each.
    speaker: str | None = None  # Normalised by `speaker_key`.
    excluded: tuple[Term, ...] = ()
    language: str | None = None
    metadata: tuple[tuple[str, str], ...] = ()

    def allows(self, metadata: Mapping[str, object]) -> bool:
        return all(key in metadata and as_filter_text(metadata[key]) == value for key, value in self.metadata)


def parse_query(
    text: str,
    speaker: str | None = None,
    language: str | None = None,
    metadata: Iterable[tuple[str, str]] = (),
) -> Query:
    """Read words, "quoted phrases", prefixes*, OR and -exclusions. Joined words, as e-mail, are a phrase."""
    if len(text) > MAX_QUERY_CHARACTERS:
        raise _invalid(f"A query may have {MAX_QUERY_CHARACTERS} characters.")
    plain = _PLACEHOLDER_IN_ANY_CASE.sub(lambda found: found[0].upper(), unicodedata.normalize("NFKC", text))
    wanted: list[tuple[Term, ...]] = []
    excluded: list[Term] = []
    follows_term = follows_or = False
    for match in _TERM.finditer(plain):
        if match[2] and (named := _FILTER.match(plain, match.start(2))):
            raise _invalid(
                f"A query has no filter {named[1]}. To find those words, put them in quotation marks."
            )
        is_excluded = bool(_EXCLUDES.match(match[0])) and not plain[: match.start()][-1:].strip()
        if (match[0] == "OR" and not follows_term) or (follows_or and is_excluded):
            raise _invalid(_LONE_OR)
        if match[0] == "OR":
            follows_term, follows_or = False, True
        elif all(spellings := _spellings_in_each_script(match[1] or match[2] or "")):
            term = Term(tuple(dict.fromkeys(spellings)), match[0].rstrip(_QUOTES + " ").endswith("*"))
            if is_excluded:
                excluded.append(term)
            else:
                wanted.append((*wanted.pop(), term) if follows_or else (term,))
            follows_term, follows_or = not is_excluded, False
    if follows_or:
        raise _invalid(_LONE_OR)
    if not wanted:
        raise _invalid("The query has no word to find in it." if excluded else "The query has no word in it.")
    filters = _language(language), tuple(metadata)
    return Query(tuple(dict.fromkeys(wanted)), speaker_key(speaker or "") or None, tuple(excluded), *filters)


def _language(name: str | None) -> str | None:
    try:
        return language_code(name) if name else None
    except ValueError as error:
        raise StenopoolError("invalid_query", f"language: {error}.", "language") from None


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
