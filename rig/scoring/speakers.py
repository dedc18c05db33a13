"""This module reads references of who spoke, and counts the words that were given to the wrong speaker."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rig.panel import Turn
from rig.scoring.words import aligned_pairs, rows_of

SpokenWord = tuple[str, str]  # A word and its speaker.


def read_rttm(text: str) -> list[Turn]:
    rows = [line.split() for line in text.splitlines()]
    return [Turn(float(row[3]), float(row[3]) + float(row[4]), row[7]) for row in rows]


def reference_words(recording: Path) -> list[SpokenWord]:
    """Return the words of NAME.turns.tsv, NAME.stm or NAME.words.tsv, or none if there is no such file."""
    if (turns := recording.with_suffix(".turns.tsv")).exists():
        rows = [line.split("\t") for line in turns.read_text("utf-8").splitlines()[1:]]
        return [(word, speaker) for speaker, text in rows for word in text.split()]
    if (stm := recording.with_suffix(".stm")).exists():
        rows = [line.split() for line in stm.read_text("utf-8").splitlines()]
        return words_of(
            sorted((Turn(float(r[3]), float(r[4]), r[2], " ".join(r[5:])) for r in rows), key=_start)
        )
    return [(row[3], row[2]) for row in rows_of(recording.with_suffix(".words.tsv"))]


def words_of(turns: Sequence[Turn]) -> list[SpokenWord]:
    return [(word, turn.speaker) for turn in turns for word in turn.text.split()]


def transcript_words(transcript: dict[str, Any], turns: Sequence[Turn] = ()) -> list[SpokenWord]:
    """Return the words with their own speakers or, given turns, with those of the nearest turns."""

    def speaker(word: dict[str, Any]) -> str:
        best = max(turns, key=lambda t: min(t.end, word["end"]) - max(t.start, word["start"]), default=None)
        return best.speaker if best else str(word["speaker"])

    return [(word["word"], speaker(word)) for segment in transcript["segments"] for word in segment["words"]]


def misplaced(right: Sequence[SpokenWord], heard: Sequence[SpokenWord]) -> tuple[int, int]:
    """Return how many of the correctly heard words have the wrong speaker, and how many there are in all.

    Speakers are matched one to one, the pair that shares most words first.
    """
    pairs = aligned_pairs([word for word, _ in right], [word for word, _ in heard], "equal")
    left = every = [(right[i][1], heard[j][1]) for i, j in pairs] if right and heard else []
    placed = 0
    while left:
        best = max(sorted(set(left)), key=left.count)
        placed += left.count(best)
        left = [pair for pair in left if pair[0] != best[0] and pair[1] != best[1]]
    return len(every) - placed, len(every)


def _start(turn: Turn) -> float:
    return turn.start
