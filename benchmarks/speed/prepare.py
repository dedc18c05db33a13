"""Compare the prepare step with an earlier commit's, on a worker that prepares one recording at a time."""

import argparse
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks.contenders import hardware, print_table, recordings
from rig.processes import COMMAND, Fleet, own_fleet
from rig.release import RELEASED_COMMIT, check_out
from rig.servers import eventually

_UNPREPARED = "SELECT count(*) FROM steps WHERE kind ^@ 'prepare' AND state <> 'done'"


def timed_round(fleet: Fleet, sources: list[str]) -> tuple[float, float]:
    """Return the seconds that passed, and those of the worker's CPU time."""
    (worker,) = fleet.workers
    started, before = time.perf_counter(), sum(worker.cpu_times()[:2])
    for source in sources:
        fleet.api.submit(source)
        eventually(lambda: fleet.query(_UNPREPARED) == [(0,)], 3600)
    assert not fleet.query("SELECT error_message FROM jobs WHERE state = 'failed'")
    return time.perf_counter() - started, sum(worker.cpu_times()[:2]) - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("places", nargs="+", type=Path, help="Folders or files.")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--against", default=RELEASED_COMMIT, metavar="COMMIT", help="Unset: the release.")
    given = parser.parse_args()
    with ExitStack() as stack:
        earlier = check_out(given.against, stack.enter_context(tempfile.TemporaryDirectory())).command
        sides = []
        for command in (earlier, COMMAND):
            fleet = stack.enter_context(own_fleet(command=command, models="base"))
            fleet.add_workers(1, "--role", "prepare")  # The next fleet changes the address of S3.
            sides.append((fleet, [fleet.put(file) for file in recordings(given.places)]))
            timed_round(fleet, sides[-1][1][:1])  # The first job loads the speech detector.
        rounds = [[timed_round(*side) for side in sides] for _ in range(given.rounds)]
    rows = []
    for column, measure in enumerate(["Seconds", "CPU seconds"]):
        pairs = [(old[column], new[column]) for old, new in rounds]
        ratios = sorted(old / new for old, new in pairs)
        medians = (f"{median(side):.2f}" for side in zip(*pairs, strict=True))
        rows.append([measure, *medians, f"{median(ratios):.2f} ({ratios[0]:.2f}–{ratios[-1]:.2f})"])
    print(f"{given.against} and the current code, on {hardware()}.\n")
    print_table(["Measure", "Earlier", "Current", "Our speed over its"], rows)


if __name__ == "__main__":
    main()
