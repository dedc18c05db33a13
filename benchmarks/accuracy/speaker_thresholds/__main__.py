"""Search for the thresholds on one half of the recordings, and report both halves and the panel.

It needs the extra `peers`, and the recordings in ../shared/audio.
"""

import argparse
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import structlog

from benchmarks.accuracy.speaker_library import people, trials
from benchmarks.accuracy.speaker_thresholds.cases import CLIPS, cases_of, panels, recordings
from benchmarks.accuracy.speaker_thresholds.evidence import evidence_of
from benchmarks.accuracy.speaker_thresholds.scoring import Score, Scorer, der, loss
from benchmarks.accuracy.speaker_thresholds.search import (
    CLUSTERING,
    NAMING,
    Thresholds,
    applied,
    search,
    shipped,
)
from benchmarks.contenders import print_table
from stenopool.pipeline.voices import Utterance

People = Mapping[str, list[Utterance]]

_WRONG_NAME_COST = 5  # The library may miss 10% of voices, and may name 2% of strangers.


def searched(scorers: Sequence[Scorer], voices: People) -> Thresholds:
    def naming_loss() -> float:
        result = trials(voices)
        return len(result.missed) + _WRONG_NAME_COST * len(result.wrong)

    return {**search(CLUSTERING, lambda: loss([each() for each in scorers])), **search(NAMING, naming_loss)}


def figures(scorers: Sequence[Scorer], voices: People) -> dict[str, str]:
    scores, result, found = [each() for each in scorers], trials(voices), {}
    for kind in ("interview", "repeated"):
        own = [score for score in scores if score.case.kind == kind]
        found[f"{kind}: right count"] = _right(own)
        found[f"{kind}: most words misplaced %"] = f"{100 * max(s.misplaced_share for s in own):.1f}"
    found["guest: found, and nobody else"] = _right([s for s in scores if s.case.kind == "guest"])
    for kind, model in ((kind, model) for kind in CLIPS for model in ("parakeet", "base")):
        own = [score for score in scores if (score.case.kind, score.case.model) == (kind, model)]
        found[f"{kind}: DER % with {model}"] = f"{100 * der(own):.1f}"
    found["library: named"] = f"{result.tries - len(result.missed)} of {result.tries}"
    found["library: strangers named"] = f"{len(result.wrong)} of {result.tries}"
    return found


def _right(scores: Sequence[Score]) -> str:
    return f"{sum(score.is_right for score in scores)} of {len(scores)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="Embeddings and words are kept here for the next run.")
    parser.add_argument("--set-on", type=int, choices=(1, 2), help="Without it, report the product's values.")
    given = parser.parse_args()
    structlog.configure(logger_factory=structlog.PrintLoggerFactory(sys.stderr))
    given.folder.mkdir(parents=True, exist_ok=True)
    halves = [
        (
            [Scorer(case, evidence_of(case, given.folder)) for case in cases_of(half)],
            people(recordings(half, *CLIPS, "consultations", "long")),
        )
        for half in (0, 1)
    ]
    own = shipped({**CLUSTERING, **NAMING})
    thresholds = searched(*halves[given.set_on - 1]) if given.set_on else own
    print_table(["Threshold", "Used", "The product's"], [[n, thresholds[n], own[n]] for n in own])
    with applied(thresholds):
        first, second = (figures(*half) for half in halves)
        print_table(["", "First half", "Second half"], [[name, first[name], second[name]] for name in first])
        scores = [Scorer(case, evidence_of(case, given.folder))() for case in panels()]
        print_table(["Panel", "Four speakers"], [[score.case.name, score.is_right] for score in scores])


if __name__ == "__main__":
    main()
