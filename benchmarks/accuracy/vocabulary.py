"""Measure what a vocabulary gains on the names that a model misses, and what unrelated terms cost."""

import argparse
from pathlib import Path

from benchmarks.contenders import PRODUCT, Run, print_table, recordings, run
from rig.scoring.words import scored_words


def misses(result: Run, names: list[str]) -> int:
    """Count how many more times the references have the names than the transcripts do."""
    missed = 0
    for file, transcript in result.transcripts.items():
        texts = file.with_suffix(".txt").read_text("utf-8-sig"), transcript["text"]
        for name in names:
            wanted, right, heard = (
                f" {' '.join(scored_words(t, transcript['language']))} " for t in (name, *texts)
            )
            missed += max(right.count(wanted) - heard.count(wanted), 0)
    return missed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("places", nargs="+", type=Path, help="Folders or files, with references.")
    parser.add_argument("--model", default="parakeet")
    parser.add_argument("--names", required=True, type=Path, help="Names that are said, one on each line.")
    parser.add_argument("--unrelated", required=True, type=Path, help="Terms that are not said.")
    given = parser.parse_args()
    names, unrelated = (file.read_text("utf-8-sig").splitlines() for file in (given.names, given.unrelated))
    rows = []
    for label, terms in {"None": [], "The names": names, "Unrelated": unrelated}.items():
        flags = ["--vocabulary", ",".join(terms)]
        result = run(PRODUCT, recordings(given.places), given.model, words=True, flags=flags)
        rows.append(
            [label, len(terms), misses(result, names), f"{result.score.wer:.2f}", f"{result.seconds:.0f}"]
        )
    print_table(["Vocabulary", "Terms", "Names missed", "WER %", "Seconds"], rows)


if __name__ == "__main__":
    main()
