"""Compare errors and time with the last release's, for each folder of recordings in one language each."""

import argparse
from pathlib import Path

from benchmarks.contenders import PRODUCT, RELEASE, Run, hardware, print_table, recordings, run
from rig.release import RELEASED_COMMIT

_HEADER = ["Set", "Code", "Models", "Seconds", "WER %", "Clean WER %", "Segments in a second language"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--model", help="Without it, each side uses its own default.")
    parser.add_argument("--verbatim", action="store_true", help="Also run the current code with verbatim.")
    given = parser.parse_args()
    sides = {RELEASED_COMMIT: (RELEASE, []), "current": (PRODUCT, [])}
    sides |= {"current, verbatim": (PRODUCT, ["--verbatim"])} if given.verbatim else {}
    rows = [
        [folder.name, name, *_cells(run(side, recordings([folder]), given.model, words=True, flags=flags))]
        for folder in given.folders
        for name, (side, flags) in sides.items()
    ]
    print(f"Whole processes on {hardware()}.\n")
    print_table(_HEADER, rows)


def _cells(result: Run) -> list[object]:
    transcripts, score = result.transcripts.values(), result.score
    models = ", ".join(sorted({transcript["model"] for transcript in transcripts}))
    strays = [segment["language"] != t["language"] for t in transcripts for segment in t["segments"]]
    figures = [f"{result.seconds:.1f}", f"{score.wer:.2f}", f"{score.clean_wer:.2f}"]
    return [models, *figures, f"{sum(strays)} of {len(strays)}"]


if __name__ == "__main__":
    main()
