"""This module adds up the errors of diarization against the references. It needs the extra `peers`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pyannote.core import Annotation, Segment, Timeline
from pyannote.metrics.diarization import DiarizationErrorRate

from rig.panel import Turn
from rig.scoring.speakers import SpokenWord, misplaced, read_rttm, reference_words

_COLLAR_SECONDS = 0.5  # pyannote.metrics takes both sides together.


@dataclass
class Errors:
    der: DiarizationErrorRate = field(default_factory=lambda: DiarizationErrorRate(collar=_COLLAR_SECONDS))
    wrong_words: int = 0
    words: int = 0
    right_counts: list[bool] = field(default_factory=list)

    def add(self, file: Path, duration: float, turns: Sequence[Turn], heard: Sequence[SpokenWord]) -> None:
        right = _annotation(reference_turns(file))
        self.der(right, found := _annotation(turns), uem=Timeline([Segment(0, duration)]))
        self.right_counts.append(len(found.labels()) == len(right.labels()))
        wrong, words = misplaced(reference_words(file), heard)
        self.wrong_words, self.words = self.wrong_words + wrong, self.words + words

    def cells(self) -> list[str]:
        parts = [
            self.der[part] / self.der["total"] for part in ("missed detection", "false alarm", "confusion")
        ]
        shares = [f"{100 * share:.1f}" for share in (abs(self.der), *parts, self.wrong_words / self.words)]
        return [*shares, f"{sum(self.right_counts)} of {len(self.right_counts)}"]


def reference_turns(file: Path) -> list[Turn]:
    return read_rttm(file.with_suffix(".rttm").read_text("utf-8"))


def _annotation(turns: Sequence[Turn]) -> Annotation:
    annotation = Annotation()
    for number, turn in enumerate(turns):
        annotation[Segment(turn.start, turn.end), number] = turn.speaker
    return annotation
