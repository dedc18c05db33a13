"""This module prints the scores, for people or as JSON."""

from collections.abc import Sequence
from typing import Any

from stenopool.errors import printable
from stenopool_cli.console.terminal import print_table
from stenopool_cli.evaluate.scoring import Errors
from stenopool_cli.evaluate.systems import ScoredFile, ScoredSystem

_COUNTS = ("words", "substituted", "deleted", "inserted")


def print_report(systems: Sequence[ScoredSystem], top: int) -> None:
    rows = [
        [s.name, f"{len(s.files):,}", f"{s.total.rate:.2%}", *(f"{getattr(s.total, n):,}" for n in _COUNTS)]
        for s in systems
    ]
    print_table(["System", "Files", "WER", *map(str.title, _COUNTS)], rows, "")
    for system in (system for system in systems if system.total.count):
        print(f"\nThe worst files of {printable(system.name)}")
        files = [
            [file.name, f"{file.errors.rate:.2%}", f"{file.errors.count:,}", _shown(file.confidence)]
            for file in _worst_first(system)[:top]
            if file.errors.count
        ]
        print_table(["File", "WER", "Errors", "Confidence"], files, "")
        if confusions := system.total.confusions.most_common(top):
            print(f"\nThe commonest confusions of {printable(system.name)}")
            pairs = [[said or "-", written or "-", f"{count:,}"] for (said, written), count in confusions]
            print_table(["Reference", "Transcript", "Times"], pairs, "")


def as_json(system: ScoredSystem, top: int) -> dict[str, Any]:
    """Return the system's totals, all its files from the worst, and its commonest confusions."""
    files = [{"name": f.name, **_figures(f.errors), "confidence": f.confidence} for f in _worst_first(system)]
    confusions = [
        {"reference": said, "transcript": written, "times": count}
        for (said, written), count in system.total.confusions.most_common(top)
    ]
    return {"system": system.name, **_figures(system.total), "files": files, "confusions": confusions}


def _worst_first(system: ScoredSystem) -> list[ScoredFile]:
    return sorted(system.files, key=lambda file: -file.errors.rate)


def _figures(errors: Errors) -> dict[str, float]:
    return {"wer": round(errors.rate, 6)} | {name: getattr(errors, name) for name in _COUNTS}


def _shown(confidence: float | None) -> str:
    return "" if confidence is None else f"{confidence:.2f}"
