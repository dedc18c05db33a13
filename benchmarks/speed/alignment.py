"""Measure what a script adds to a job, and how aligning grows from one hour to ten.

The long runs transcribe nothing. Each loads the model, so that its memory is a worker's, and aligns the
books' words, in sentences of a random order, with the same words of which one in twenty is misheard.
"""

import argparse
import random
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.contenders import PRODUCT, hardware, measured, print_table, run
from rig import media
from rig.scoring.words import rows_of

_BOOKS = media.SHARED / "audio/long"
_WORDS_AN_HOUR, _MISHEARD = 9000, 0.05


def _align(hours: int, model: str, result: Path) -> None:
    from rig.written import phrases
    from stenopool.settings import read_settings
    from stenopool_worker.engines.registry import load_engine
    from stenopool_worker.script.alignment import align
    from stenopool_worker.script.reading import read_script

    engine, chance = load_engine(read_settings(), model), random.Random(1)
    words = [word for file in _BOOKS.glob("*.tsv") for *_, text in rows_of(file) for word in text.split()]
    starts = [chance.randrange(len(words) - 12) for _ in range(hours * _WORDS_AN_HOUR // 12)]
    lines = [words[start : start + 12] for start in starts]
    heard = phrases(*(" ".join(w if chance.random() > _MISHEARD else "oh" for w in line) for line in lines))
    started = time.perf_counter()
    align(read_script("\n".join(map(" ".join, lines)), keep_cues=False), heard, [])
    result.write_text(f"{time.perf_counter() - started:.2f}")
    del engine


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="parakeet")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.child:
        _align(int(given.child[0]), given.model, Path(given.child[1]))
        return
    rows, book = [], _BOOKS / "book-19-198.mp3"
    with tempfile.TemporaryDirectory() as scratch:
        for hours in (1, 10):
            child = ["--model", given.model, "--child", str(hours), f"{scratch}/seconds"]
            _, peak = measured([sys.executable, "-m", __spec__.name, *child], scratch)
            rows.append([hours, Path(scratch, "seconds").read_text(), round(peak / 1e6)])
    print(f"On {hardware()}.\n")
    print_table(["Hours", "Seconds to align", "Peak MB"], rows)

    def seconds(*flags: str) -> float:
        return run(PRODUCT, [book], given.model, words=True, flags=flags).seconds

    ratios = [seconds("--script", str(book.with_suffix(".txt"))) / seconds() for _ in range(given.rounds)]
    print(f"A job with a script takes {median(ratios):.2f} times as long.")


if __name__ == "__main__":
    main()
