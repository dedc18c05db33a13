"""This module scores transcripts against their references."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, Self

import jiwer
from rapidfuzz.distance import Levenshtein
from whisper_normalizer.basic import BasicTextNormalizer

from stenopool.models.languages import UNSPACED
from stenopool_cli.evaluate.scoring import english_words

_BASIC = BasicTextNormalizer()
_MAX_REPEATED_WORDS = 3


@dataclass
class Score:
    words: int = 0
    errors: int = 0
    longest_drop: int = 0
    start_errors: list[float] = field(default_factory=list)  # Seconds, for each word that matches.
    outside: float | None = None  # The furthest that a segment reaches past its utterances, in seconds.
    # These two are counted without immediate repeats, since references and models differ on stutters.
    clean_words: int = 0
    clean_errors: int = 0

    @property
    def wer(self) -> float:
        return 100 * self.errors / max(self.words, 1)

    @property
    def clean_wer(self) -> float:
        return 100 * self.clean_errors / max(self.clean_words, 1)

    def __add__(self, other: Self) -> "Score":
        return Score(
            self.words + other.words,
            self.errors + other.errors,
            max(self.longest_drop, other.longest_drop),
            self.start_errors + other.start_errors,
            max((far for far in (self.outside, other.outside) if far is not None), default=None),
            self.clean_words + other.clean_words,
            self.clean_errors + other.clean_errors,
        )


def scored_words(text: str, language: str | None = "en") -> list[str]:
    """Return the words after Whisper's normalizer. Scripts without spaces are scored by character."""
    plain = " ".join(english_words(text)) if language in ("en", None) else _BASIC(text)
    return list("".join(plain.split())) if language in UNSPACED else plain.split()


def without_repeats(words: list[str]) -> list[str]:
    """Keep one copy of each run of up to three words that is repeated at once."""
    kept: list[str] = []
    for word in words:
        kept.append(word)
        for size in range(1, _MAX_REPEATED_WORDS + 1):
            if kept[-size:] == kept[-2 * size : -size]:
                del kept[-size:]
                break
    return kept


def score_text(reference: str, text: str, language: str | None = "en") -> Score:
    right, heard = scored_words(reference, language), scored_words(text, language)
    found = jiwer.process_words(" ".join(right), " ".join(heard))
    drops = [c.ref_end_idx - c.ref_start_idx for c in found.alignments[0] if c.type == "delete"]
    result = Score(len(right), _errors(found), max(drops, default=0))
    clean = jiwer.process_words(*(" ".join(without_repeats(side)) for side in (right, heard)))
    result.clean_words, result.clean_errors = len(clean.references[0]), _errors(clean)
    return result


def _errors(found: jiwer.WordOutput) -> int:
    return found.substitutions + found.deletions + found.insertions


def score(recording: Path, transcript: dict[str, Any]) -> Score:
    reference = recording.with_suffix(".txt").read_text(encoding="utf-8-sig")
    result = score_text(reference, transcript["text"], transcript["language"])
    words = [
        (number, word) for number, segment in enumerate(transcript["segments"]) for word in segment["words"]
    ]
    heard = [word["word"] for _, word in words]
    if rows := rows_of(recording.with_suffix(".words.tsv")):
        pairs = aligned_pairs([row[-1] for row in rows], heard, "equal")
        result.start_errors = [abs(words[j][1]["start"] - float(rows[i][0])) for i, j in pairs]
    if words and (rows := rows_of(recording.with_suffix(".utterances.tsv"))):
        said = [(word, float(row[0]), float(row[1])) for row in rows for word in row[-1].split()]
        spans: dict[int, list[float]] = {}
        # A misheard word still belongs to its utterance.
        for i, j in aligned_pairs([word for word, _, _ in said], heard, "equal", "substitute"):
            spans.setdefault(words[j][0], []).extend(said[i][1:])
        segments = transcript["segments"]
        result.outside = max(
            max(min(times) - segments[n]["start"], segments[n]["end"] - max(times), 0)
            for n, times in spans.items()
        )
    return result


def wrong_words(recording: Path, transcript: dict[str, Any]) -> list[tuple[float, bool]]:
    """Return each word's probability, and whether any part of it is a substitution or an insertion."""
    language, words = transcript["language"], [w for s in transcript["segments"] for w in s["words"]]
    parts = [(n, part) for n, word in enumerate(words) for part in scored_words(word["word"], language)]
    right = scored_words(recording.with_suffix(".txt").read_text(encoding="utf-8-sig"), language)
    edits = Levenshtein.editops(right, [part for _, part in parts])
    wrong = {parts[edit.dest_pos][0] for edit in edits if edit.tag != "delete"}
    return [(word["probability"], number in wrong) for number, word in enumerate(words)]


def share_in_least_probable_tenth(words: list[tuple[float, bool]]) -> float:
    wrong = [is_wrong for _, is_wrong in sorted(words, key=lambda word: word[0])]
    return sum(wrong[: len(wrong) // 10]) / max(sum(wrong), 1)


def rows_of(path: Path) -> list[list[str]]:
    lines = path.read_text(encoding="utf-8-sig").splitlines() if path.exists() else []
    return [line.split("\t") for line in lines if line[:1].isdigit()]


def aligned_pairs(right: list[str], heard: list[str], *kinds: str) -> Iterator[tuple[int, int]]:
    """Yield the positions of the words that the two sides' alignment pairs in one of these ways."""
    sides = (
        " ".join("".join(filter(str.isalnum, word.lower())) or "-" for word in side)
        for side in (right, heard)
    )
    for run in jiwer.process_words(*sides).alignments[0]:
        if run.type in kinds:
            yield from zip(range(run.ref_start_idx, run.ref_end_idx), count(run.hyp_start_idx))
