"""This module counts the errors of a text against its reference."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import groupby

import jiwer
from whisper_normalizer.english import EnglishTextNormalizer

from stenopool.formats.text import normalized
from stenopool.text.matching import UNSPACED_LETTER

_ENGLISH = EnglishTextNormalizer()
# Whisper's normalizer leaves these spellings apart, although nobody can hear a difference.
_SPELLINGS = {r"\b(ok|o k)\b": "okay", r"\balright\b": "all right"}
_MAX_CONFUSED_WORDS = 4  # A longer run of errors is a lost or invented passage, not a confusion.


@dataclass
class Errors:
    words: int = 0
    substituted: int = 0
    deleted: int = 0
    inserted: int = 0
    confusions: Counter[tuple[str, str]] = field(default_factory=Counter)  # By (said, written).

    @property
    def count(self) -> int:
        return self.substituted + self.deleted + self.inserted

    @property
    def rate(self) -> float:
        return self.count / max(self.words, 1)

    def add(self, other: "Errors") -> None:
        self.words += other.words
        self.substituted += other.substituted
        self.deleted += other.deleted
        self.inserted += other.inserted
        self.confusions.update(other.confusions)


def english_words(text: str) -> list[str]:
    plain = _ENGLISH(text.replace("’", "'"))
    for pattern, spelling in _SPELLINGS.items():
        plain = re.sub(pattern, spelling, plain)
    return list(plain.split())


def count_errors(reference: str, text: str, *, is_english: bool) -> Errors:
    said, written = (english_words(side) if is_english else _words(side) for side in (reference, text))
    found = jiwer.process_words(" ".join(said), " ".join(written))
    errors = Errors(len(said), found.substitutions, found.deletions, found.insertions)
    for is_equal, group in groupby(found.alignments[0], key=lambda run: run.type == "equal"):
        runs = list(group)
        right = said[runs[0].ref_start_idx : runs[-1].ref_end_idx]
        wrong = written[runs[0].hyp_start_idx : runs[-1].hyp_end_idx]
        if not is_equal and max(len(right), len(wrong)) <= _MAX_CONFUSED_WORDS:
            errors.confusions[" ".join(right), " ".join(wrong)] += 1
    return errors


def _words(text: str) -> list[str]:
    """Return the words without case or punctuation. In a script without spaces, each letter counts as one."""
    return re.sub(f"({UNSPACED_LETTER})", r" \1 ", normalized(text, "basic")).split()
