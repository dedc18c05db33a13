"""This module diarizes a case from its evidence, under the thresholds in force, and counts the errors."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchmarks.accuracy.speaker_errors import Errors
from benchmarks.accuracy.speaker_thresholds.cases import CLIPS, GUEST_SECONDS, GUEST_START, Case
from benchmarks.accuracy.speaker_thresholds.evidence import Evidence
from rig.panel import Turn
from rig.scoring.speakers import misplaced, reference_words
from stenopool.options import parse_options
from stenopool_worker.audio.samples import overlap, total_seconds
from stenopool_worker.speakers.labels import SpeakerLabels
from stenopool_worker.speakers.recording import Voice, voices_of_recording

_OPTIONS = parse_options({"speakers": "auto"})
_PEOPLE = {"interview": 2, "repeated": 2, "guest": 3, "panel": 4}


@dataclass(frozen=True)
class Score:
    """A long case is right or wrong in its count of speakers. A clip has seconds of diarization error."""

    case: Case
    is_right: bool = True
    misplaced_share: float = 0
    wrong_seconds: float = 0
    seconds: float = 0


class Scorer:
    def __init__(self, case: Case, evidence: Evidence) -> None:
        self.case, self._evidence = case, evidence
        self._scores: dict[int, Score] = {}  # Most thresholds give voices that were scored before.

    def __call__(self) -> Score:
        voices = voices_of_recording(self._evidence.windows, self._evidence.phrases, *_OPTIONS.speaker_range)
        if (key := hash(frozenset(tuple(voice.spans) for voice in voices))) not in self._scores:
            self._scores[key] = self._score(voices)
        return self._scores[key]

    def _score(self, voices: Sequence[Voice]) -> Score:
        case, phrases = self.case, self._evidence.phrases
        labels = SpeakerLabels(voices, phrases, _OPTIONS)
        speakers = labels.speakers
        if case.kind in CLIPS:
            turns, errors = [Turn(*turn, s.name) for s in speakers for turn in s.turns], Errors()
            errors.add(case.source, case.speech().seconds, turns, [])
            return Score(case, True, 0, abs(errors.der) * errors.der["total"], errors.der["total"])
        is_right = len(speakers) == _PEOPLE[case.kind]
        if case.kind == "guest":
            briefest = min(speakers, key=lambda speaker: speaker.talk_seconds)
            inside = total_seconds(overlap(GUEST_START, GUEST_START + GUEST_SECONDS, briefest.turns))
            return Score(case, is_right and inside > briefest.talk_seconds / 2)
        heard = [(w.text, name) for phrase in phrases for part, name in labels(phrase) for w in part.words]
        wrong, words = misplaced(reference_words(case.source) * case.times, heard)
        return Score(case, is_right, wrong / (words or 1))


def loss(scores: Sequence[Score]) -> float:
    """Add the share of wrong counts and of misplaced words in the long cases to the DER of the clips."""
    long = [score for score in scores if score.case.kind in _PEOPLE]
    return sum((not score.is_right) + score.misplaced_share for score in long) / len(long) + der(scores)


def der(scores: Sequence[Score]) -> float:
    return sum(score.wrong_seconds for score in scores) / sum(score.seconds for score in scores)
