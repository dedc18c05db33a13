"""Print the accuracy table for recordings that have references beside them. Other flags go to the product."""

import argparse
from collections import Counter
from pathlib import Path
from statistics import median

from benchmarks.contenders import PRODUCT, print_table, recordings, run
from benchmarks.peer import KINDS
from rig.scoring.words import Score, score

_HEADER = ["Recording", "Language", "Words", "WER %", "Clean WER %", "Longest drop"]
_HEADER += ["Word start error, s", "Outside utterances, s", "Warnings"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("places", nargs="+", type=Path, help="Folders or files.")
    parser.add_argument("--model", default="base")
    parser.add_argument("--peer", action="append", default=[], choices=KINDS, help="Score it too.")
    given, flags = parser.parse_known_args()
    files = recordings(given.places)
    for contender in (PRODUCT, *given.peer):
        result = run(contender, files, given.model, words=True, flags=flags)
        rows = []
        for file, transcript in result.transcripts.items():
            codes = Counter(warning["code"] for warning in transcript["warnings"])
            warnings = ", ".join(f"{count} {code}" for code, count in codes.items())
            rows.append([file.stem, transcript["language"], *_cells(score(file, transcript)), warnings])
        took = f"{result.seconds:.1f} s and {result.peak_bytes / 1e9:.2f} GB"
        print(f"{contender}, {given.model}: {result.audio_seconds:.0f} s of audio in {took}\n")
        print_table(_HEADER, [*rows, ["**all**", "", *_cells(result.score), ""]])


def _cells(found: Score) -> list[object]:
    starts = f"{median(found.start_errors):.3f}" if found.start_errors else ""
    outside = "" if found.outside is None else f"{found.outside:.2f}"
    return [found.words, f"{found.wer:.2f}", f"{found.clean_wer:.2f}", found.longest_drop, starts, outside]


if __name__ == "__main__":
    main()
