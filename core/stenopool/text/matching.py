"""This module finds phrases in a text as whole words, whatever their case and the punctuation between."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from stenopool.text.chinese import in_each_script, without_script

# Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han have no spaces, so each letter counts as a word.
UNSPACED_LETTER = r"(?=\w)[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff]"
# Python does not count accents and the vowel signs of Indic scripts as parts of a word.
_MARK = f"[{''.join(c for c in map(chr, range(0x300, 0x3100)) if unicodedata.category(c)[0] == 'M')}]"
_LETTERS = rf"(?:(?!{UNSPACED_LETTER})[^\W_]|{_MARK})+"
_TOKEN = re.compile(
    "|".join(
        [
            r"\[[A-Z]+\]",  # A placeholder such as [NAME] is not the word in it.
            f"{UNSPACED_LETTER}{_MARK}*",
            r"(?i:[ldjmnstc]|qu)['’](?=\w)|['’][sS]\b",  # So "Acme" is found in "l'Acme" and in "Acme's".
            rf"{_LETTERS}(?:(?:['’](?![sS]\b)|(?<=\d)[.,:](?=\d)){_LETTERS})*[+#]*",
            "[&%@$€£]",
        ]
    )
)


class Match(NamedTuple):
    start: int
    end: int
    phrase: str


def find_tokens(text: str) -> list[re.Match[str]]:
    return list(_TOKEN.finditer(text))


def token_keys(text: str) -> list[str]:
    return list(map(folded, _TOKEN.findall(text)))


@lru_cache(maxsize=2**15)
def folded(text: str) -> str:
    """Return the form in which texts are compared, which is the same in either script of Chinese."""
    return without_script(caseless(text))


def caseless(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'")


class PhraseMatcher:
    """Finds any of many phrases in a text, at a speed that does not depend on the number of phrases."""

    def __init__(self, phrases: Iterable[str]) -> None:
        self._phrases: dict[str, str] = {}
        self._beginnings: set[str] = set()
        self._most_tokens = 0
        for phrase, written in ((given, each) for given in phrases for each in in_each_script(given)):
            keys = [self._key(token) for token in _TOKEN.findall(written)]
            self._phrases.setdefault("".join(keys), phrase)
            self._beginnings.update(accumulate(self._pieces(keys)[:-1]))
            self._most_tokens = max(self._most_tokens, len(keys))

    def find(self, text: str) -> Iterator[Match]:
        """Yield the longest match that starts at each word. They may overlap."""
        tokens = find_tokens(text)
        keys = [self._key(token[0]) for token in tokens]
        for first, token in enumerate(tokens):
            so_far, longest = "", None
            for last in range(first, len(keys)):
                so_far += keys[last]
                if so_far in self._phrases:
                    longest = Match(token.start(), tokens[last].end(), self._phrases[so_far])
                if so_far not in self._beginnings:
                    break
            if longest:
                yield longest

    def ends_inside_phrase(self, text: str) -> bool:
        """Say whether further words could complete a phrase that begins in this text."""
        keys = [self._key(token) for token in _TOKEN.findall(text)][-self._most_tokens :]
        return not keys or any("".join(keys[first:]) in self._beginnings for first in range(len(keys)))

    def _key(self, token: str) -> str:
        return folded(token) + " "

    def _pieces(self, keys: list[str]) -> list[str]:
        return keys


class LoosePhraseMatcher(PhraseMatcher):
    """A matcher that also ignores accents and word boundaries, so "Blue Bird" finds "bluebird"."""

    def _key(self, token: str) -> str:
        return _bare(token)

    def _pieces(self, keys: list[str]) -> list[str]:
        return list("".join(keys))


@lru_cache(maxsize=2**15)
def _bare(token: str) -> str:
    return re.sub("[\u0300-\u036f'.,:]", "", unicodedata.normalize("NFD", folded(token)))
