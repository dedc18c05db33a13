"""This module converts between simplified and traditional Chinese, and lets either form match the other."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import accumulate, pairwise
from typing import Any

from stenopool.pipeline.results import TimedWord

_HAN = re.compile("[\u3400-\u9fff]")


def in_script(words: Sequence[TimedWord], script: str) -> list[TimedWord]:
    """Convert the words as one text, since a character's form depends on the phrase that it is in."""
    text = "".join(word.text for word in words)
    converted = _traditional(text) if script == "traditional" else _simplified(text)
    edges = pairwise(accumulate((len(word.text) for word in words), initial=0))
    return [replace(word, text=converted[a:b]) for word, (a, b) in zip(words, edges, strict=True)]


def in_each_script(text: str) -> list[str]:
    """Return the text as it is and as each script writes it, which can differ by phrase: 回复 is 回覆."""
    return list(dict.fromkeys([text, _simplified(text), _traditional(text)])) if _HAN.search(text) else [text]


def without_script(text: str) -> str:
    """Give all forms of each Chinese character the same form. The result is for comparing, not to be read."""
    return text.translate(_common_forms()) if _HAN.search(text) else text


def forms_of(word: str) -> list[str]:
    """Return every character that `without_script` turns into this one. Any other word has one form."""
    return [word, *_other_forms().get(word, [])] if len(word) == 1 and not word.isascii() else [word]


@cache
def _converter(name: str) -> Any:
    from opencc import OpenCC  # The client package imports this module, but has no OpenCC.

    return OpenCC(name)


def _simplified(text: str) -> str:
    plain = _converter("t2s").convert(text)
    # Taiwan also writes 著 for 着. Its dictionary tells the two apart, but would spoil other words.
    pairs = zip(plain, _converter("tw2s").convert(_converter("s2tw").convert(plain)), strict=True)
    return "".join(new if old == "著" else old for old, new in pairs)


def _traditional(text: str) -> str:
    # Models mix the scripts, and OpenCC finds a phrase only in text that is all of one script.
    pairs = zip(text, _converter("s2tw").convert(_simplified(text)), strict=True)
    # A traditional character that the model chose is more exact than the way back from a simplified one.
    return "".join(new if _is_simplified(old) else old for old, new in pairs)


def _is_simplified(character: str) -> bool:
    return bool(_converter("t2s").convert(character) == character)


@cache
def _common_forms() -> dict[int, str]:
    codes = range(0x3400, 0xA000)
    text = "\n".join(map(chr, codes))
    while (simpler := _converter("tw2s").convert(text)) != text:  # A few results can be simplified again.
        text = simpler
    return {code: form for code, form in zip(codes, text.split("\n"), strict=True) if form != chr(code)}


@cache
def _other_forms() -> dict[str, list[str]]:
    forms = defaultdict(list)
    for code, common in _common_forms().items():
        forms[common].append(chr(code))
    return forms
