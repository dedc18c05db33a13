"""Compare models on the same recordings: their errors, their time, and how well they know their errors."""

import argparse
from pathlib import Path

from benchmarks.contenders import PRODUCT, hardware, print_table, recordings, run
from rig.scoring.words import Score, score, share_in_least_probable_tenth, wrong_words


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("places", nargs="+", type=Path, help="Folders or files, with references.")
    parser.add_argument("--model", action="append", help="Unset: parakeet, granite, small and best.")
    given = parser.parse_args()
    files, rows = recordings(given.places), []
    folders = list(dict.fromkeys(file.parent for file in files))
    for model in given.model or ["parakeet", "granite", "small", "best"]:
        result = run(PRODUCT, files, model, words=True)
        scores = {file: score(file, transcript) for file, transcript in result.transcripts.items()}
        each = [sum((scores[file] for file in files if file.parent == folder), Score()) for folder in folders]
        words = [
            word for file, transcript in result.transcripts.items() for word in wrong_words(file, transcript)
        ]
        whole, share = result.score, share_in_least_probable_tenth(words)
        rates = [f"{own.clean_wer:.2f}" for own in each]
        rows.append(
            [model, *rates, whole.errors, whole.clean_errors, f"{share:.0%}", f"{result.seconds:.0f}"]
        )
    print(f"Clean word error rates in percent, and whole processes on {hardware()}.\n")
    totals = ["Errors", "Clean errors", "Wrong words in the least probable tenth", "Seconds"]
    print_table(["Model", *(folder.name for folder in folders), *totals], rows)


if __name__ == "__main__":
    main()
