"""This module measures how much a text repeats itself or another text."""

import zlib
from difflib import SequenceMatcher

_MOSTLY = 0.6
_SHORTEST_RUN = 6  # Two texts share shorter runs of letters by chance.


def compression_ratio(text: str) -> float:
    encoded = text.encode()
    return len(encoded) / len(zlib.compress(encoded))


def is_repetitive(text: str, threshold: float) -> bool:
    """Say whether the text compresses so well that the model has probably been stuck in a loop."""
    return compression_ratio(text) > threshold


def is_mostly_in(text: str, other: str) -> bool:
    """Say whether most of the text's letters stand in the other text, in runs too long for chance."""
    own = letters(text)
    runs = SequenceMatcher(None, own, letters(other), autojunk=False).get_matching_blocks()
    return sum(run.size for run in runs if run.size >= min(len(own), _SHORTEST_RUN)) > _MOSTLY * len(own)


def sound_alike(text: str, other: str) -> bool:
    """Say whether the texts could be two spellings of the same sounds."""
    return SequenceMatcher(None, letters(text), letters(other), autojunk=False).ratio() > 0.5


def letters(text: str) -> str:
    """Return the text without its case, spaces and punctuation."""
    return "".join(filter(str.isalnum, text.casefold()))
