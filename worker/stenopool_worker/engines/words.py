"""This module groups a model's tokens into words, in any script."""

import codecs
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

# Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han, with their punctuation.
_UNSPACED = re.compile(
    "[\u0e00-\u109f\u1780-\u17ff\u3000-\u30ff\u3400-\u9fff\uff00-\uff65\U00020000-\U0003ffff]"
)
_UNWANTED = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ufffd]")
_OPENING = "([{¿¡«“„‘「『（《〈【$£#"


@dataclass(frozen=True)
class TokenizedWord:
    text: str
    tokens: list[int]
    spoken: int  # How many of the tokens come before its closing punctuation.


def group_into_words(tokens: Sequence[int], spelling: Callable[[int], bytes]) -> list[TokenizedWord]:
    """Return the words. Every token belongs to a word, unless the tokens spell nothing at all."""
    words: list[TokenizedWord] = []
    for text, group in _characters(tokens, spelling):
        spoken = len(group) if _has_letters(text) else 0
        if words and not _starts_word(words[-1].text, text):
            last = words.pop()
            spoken = len(last.tokens) + spoken if spoken else last.spoken
            text, group = last.text + text, last.tokens + group
        words.append(TokenizedWord(text, group, spoken))
    return _with_marks_attached(words)


def _characters(tokens: Sequence[int], spelling: Callable[[int], bytes]) -> Iterator[tuple[str, list[int]]]:
    """Yield the shortest runs of tokens that end between characters, each with its text."""
    decoder = codecs.getincrementaldecoder("utf-8")(errors="ignore")
    text, group = "", []
    for position, token in enumerate(tokens, start=1):
        text += decoder.decode(spelling(token))
        group.append(token)
        if not decoder.getstate()[0] or position == len(tokens):
            yield _cleaned(text), group
            text, group = "", []


@lru_cache(maxsize=2**14)
def _has_letters(text: str) -> bool:
    return any(unicodedata.category(character)[0] in "LNM" for character in text)


@lru_cache(maxsize=2**14)
def _cleaned(text: str) -> str:
    return re.sub(r"\s", " ", _UNWANTED.sub("", text))


def _starts_word(before: str, text: str) -> bool:
    if not text or not before.strip():
        return False
    if text[0] == " " or (text[0] in _OPENING and _UNSPACED.match(before[-1])):
        return True
    return text[0].isalnum() and _has_letters(before) and bool(_UNSPACED.search(before[-1] + text[0]))


def _with_marks_attached(words: list[TokenizedWord]) -> list[TokenizedWord]:
    """Join each punctuation mark that stands alone, as in French, to the word that it belongs to."""
    attached: list[TokenizedWord] = []
    for word in words:
        last = attached[-1] if attached else None
        closes = not word.spoken and not word.text.lstrip().startswith(tuple(_OPENING))
        if last and (closes or not last.spoken):
            spoken = len(last.tokens) + word.spoken if word.spoken else last.spoken
            attached[-1] = TokenizedWord(last.text + word.text, last.tokens + word.tokens, spoken)
        else:
            attached.append(word)
    return [replace(word, text=word.text.rstrip()) for word in attached if word.text.strip()]
