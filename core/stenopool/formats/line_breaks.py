"""This module finds where a line may break in scripts that put no space between words."""

import re
from functools import cache
from itertools import accumulate
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from budoux import Parser

_KANA = re.compile("[\u3040-\u30ff]")
_HAN = re.compile("[\u3400-\u9fff]")
_THAI = re.compile("[\u0e01-\u0e5b]")


def word_boundaries(text: str, language: str) -> set[int] | None:
    """Return the offsets at which a word or a short phrase ends, or None if the script needs no such help."""
    if not (parser := _parser_for(text, language)):
        return None
    spaces = {offset for match in re.finditer(" ", text) for offset in match.span()}
    return {*accumulate(map(len, parser.parse(text))), *spaces}


def _parser_for(text: str, language: str) -> "Parser | None":
    if _KANA.search(text) or (language == "ja" and _HAN.search(text)):
        return _parser("japanese")
    if _HAN.search(text):
        # Whisper writes Chinese in either script. GB 2312 has only the simplified characters.
        unknown = len(text) - len(text.encode("gb2312", "ignore").decode("gb2312"))
        return _parser("traditional_chinese" if unknown > len(text) / 20 else "simplified_chinese")
    return _parser("thai") if _THAI.search(text) else None


@cache
def _parser(name: str) -> "Parser":
    import budoux  # Only these scripts need it, and the client should start quickly.

    parser: Parser = getattr(budoux, f"load_default_{name}_parser")()
    return parser
