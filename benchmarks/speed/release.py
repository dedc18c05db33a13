"""Compare this code with the last release on the same recordings, for speed and for equal segments."""

import argparse
import json
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.contenders import hardware, measured, print_table, recordings
from rig.processes import COMMAND, own_fleet
from rig.release import RELEASED_COMMIT, check_out

_Run = tuple[float, list[list[dict[str, Any]]]]  # The seconds, and each recording's segments.


def locally(command: list[str], files: list[Path], model: str) -> _Run:
    with tempfile.TemporaryDirectory() as scratch:
        flags = ["--model", model, "--format", "json", "--output-dir", scratch]
        seconds, _ = measured([*command, "transcribe", *map(str, files), *flags], scratch)
        return seconds, _segments(scratch, files)


def on_a_fleet(command: list[str], files: list[Path], model: str) -> _Run:
    """Time the command against a started fleet: Postgres, Redis, S3, the API and a Celery worker."""
    with own_fleet(command=command, models=model) as fleet, tempfile.TemporaryDirectory() as scratch:
        fleet.add_workers(1)
        time.sleep(2)  # Celery connects after the worker has said that it is ready.
        flags = ["--server", fleet.api.url, "--format", "json", "--output-dir", scratch]
        seconds, _ = measured([*command, "transcribe", *map(str, files), *flags], scratch)
        return seconds, _segments(scratch, files)


def _segments(folder: str, files: list[Path]) -> list[list[dict[str, Any]]]:
    return [json.loads(Path(folder, f"{file.stem}.json").read_bytes())["segments"] for file in files]


def _equal_segments(one: _Run, other: _Run, *fields: str) -> str:
    """Count the segments of `one` that `other` has too, by these fields or else by all that `one` has."""
    first, second = ([s for segments in run[1] for s in segments] for run in (one, other))
    names = fields or first[0]
    known = {json.dumps([segment[name] for name in names]) for segment in second}
    return f"{sum(json.dumps([s[name] for name in names]) in known for s in first)} of {len(first)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("places", nargs="+", type=Path, help="Folders or files.")
    parser.add_argument("--model", default="base")
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    files, rows = recordings(given.places), []
    with tempfile.TemporaryDirectory() as folder:
        commands = {"release": check_out(RELEASED_COMMIT, folder).command, "current": COMMAND}
        for way in (locally, on_a_fleet):
            runs: dict[str, list[_Run]] = {name: [] for name in commands}
            for number in range(given.rounds):
                for name in sorted(commands, reverse=bool(number % 2)):
                    runs[name].append(way(commands[name], files, given.model))
            old, new = runs.values()
            ratios = sorted(a[0] / b[0] for a, b in zip(old, new, strict=True))
            row = [way.__name__, *(f"{median(run[0] for run in side):.1f}" for side in (old, new))]
            row += [f"{median(ratios):.3f} ({ratios[0]:.3f} to {ratios[-1]:.3f})"]
            row += [_equal_segments(old[0], new[0], "start", "end", "text"), _equal_segments(old[0], new[0])]
            rows.append([*row, _equal_segments(old[0], old[-1])])
    print(f"{RELEASED_COMMIT} and the current code, with {given.model} on {hardware()}.\n")
    header = ["Run", "Release, s", "Current, s", "Current speed over the release's", "Equal text and times"]
    print_table([*header, "Equal in every field", "The release against itself"], rows)


if __name__ == "__main__":
    main()
