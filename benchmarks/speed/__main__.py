"""Time the product against faster-whisper: whole processes, interleaved, on the same weights and cores."""

import argparse
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from benchmarks.contenders import PRODUCT, RELEASE, Run, hardware, print_table, recordings, run
from benchmarks.peer import KINDS
from benchmarks.speed.clips import cut_clips

_WORKLOADS = ("all", "single", "clips")
_HEADER = ["Contender", "Seconds", "× real time", "Our speed over its", "WER %", "Peak GB", "GPU busy"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("places", nargs="+", type=Path, help="Folders or files, with references.")
    parser.add_argument("--model", default="base")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--clips", type=int, default=200, help="How many the workload `clips` has.")
    parser.add_argument("--workload", action="append", choices=_WORKLOADS, help="Unset: each.")
    parser.add_argument("--timestamps", action="append", choices=["none", "word"], help="Unset: both.")
    peers = ", ".join([*KINDS, RELEASE, PRODUCT])
    parser.add_argument(
        "--peer", action="append", help=f"One of {peers}, with an optional :MODEL. Unset: default and tuned."
    )
    given = parser.parse_args()
    contenders = [PRODUCT, *(given.peer or ["default", "tuned"])]
    print(f"{given.model} on {hardware()}. Medians of {given.rounds} rounds, and the ratio's range.\n")
    with tempfile.TemporaryDirectory() as scratch:
        for workload in given.workload or _WORKLOADS:
            files = _files(workload, recordings(given.places), given.clips, Path(scratch))
            for timestamps in given.timestamps or ["none", "word"]:
                runs = _interleaved(contenders, files, given.model, timestamps == "word", given.rounds)
                audio = runs[PRODUCT][0].audio_seconds
                print(f"{workload}, timestamps={timestamps}: {len(files)} files, {audio:.0f} s\n")
                print_table(_HEADER, [_row(name, own, runs[PRODUCT]) for name, own in runs.items()])


def _files(workload: str, files: list[Path], clips: int, scratch: Path) -> list[Path]:
    if workload == "clips":
        return cut_clips(files, clips, scratch)
    return [max(files, key=lambda file: file.stat().st_size)] if workload == "single" else files


def _interleaved(
    contenders: list[str], files: Sequence[Path], model: str, words: bool, rounds: int
) -> dict[str, list[Run]]:
    """The order turns with each round, so that a drifting machine favours nobody."""
    runs: dict[str, list[Run]] = {name: [] for name in contenders}
    for number in range(rounds):
        first = number % len(contenders)
        for name in contenders[first:] + contenders[:first]:
            runs[name].append(run(name, files, model, words=words))
    return runs


def _row(name: str, runs: list[Run], ours: list[Run]) -> list[str]:
    ratios = [theirs.seconds / own.seconds for theirs, own in zip(runs, ours, strict=True)]
    seconds, busy = median(r.seconds for r in runs), [r.gpu_busy for r in runs if r.gpu_busy is not None]
    return [
        name,
        f"{seconds:.1f}",
        f"{runs[0].audio_seconds / seconds:.1f}",
        "" if name == PRODUCT else f"{median(ratios):.2f} ({min(ratios):.2f}–{max(ratios):.2f})",
        f"{median(r.score.wer for r in runs):.2f}",
        f"{median(r.peak_bytes for r in runs) / 1e9:.2f}",
        f"{median(busy):.0%}" if busy else "",
    ]


if __name__ == "__main__":
    main()
