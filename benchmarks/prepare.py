"""Compare the prepare step with the last release's, by the CPU time of a worker that only prepares."""

import argparse
import tempfile
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks.contenders import hardware, print_table, recordings
from tests.rig.processes import COMMAND, Fleet, own_fleet
from tests.rig.release import RELEASED_COMMIT, check_out
from tests.rig.servers import eventually

_UNPREPARED = "SELECT count(*) FROM steps WHERE kind = 'prepare' AND state <> 'done'"


def cpu_seconds(fleet: Fleet, sources: list[str]) -> float:
    (worker,) = fleet.workers
    before = sum(worker.cpu_times()[:2])
    for source in sources:
        fleet.api.submit(source)
    eventually(lambda: fleet.query(_UNPREPARED) == [(0,)], 3600)
    assert not fleet.query("SELECT error_message FROM jobs WHERE state = 'failed'")
    return sum(worker.cpu_times()[:2]) - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("places", nargs="+", type=Path, help="Folders or files.")
    parser.add_argument("--rounds", type=int, default=5)
    given = parser.parse_args()
    with ExitStack() as stack:
        release = check_out(RELEASED_COMMIT, stack.enter_context(tempfile.TemporaryDirectory())).command
        sides = []
        for command in (release, COMMAND):
            fleet = stack.enter_context(own_fleet(command=command, models="base"))
            fleet.add_workers(1, "--role", "prepare")  # The next fleet changes the address of S3.
            sides.append((fleet, [fleet.put(file) for file in recordings(given.places)]))
            cpu_seconds(fleet, sides[-1][1][:1])  # The first job loads the speech detector.
        rounds = [[cpu_seconds(*side) for side in sides] for _ in range(given.rounds)]
    ratios = sorted(new / old for old, new in rounds)
    row = [f"{median(side):.2f}" for side in zip(*rounds, strict=True)]
    print(f"{RELEASED_COMMIT} and the current code, on {hardware()}.\n")
    print_table(
        ["Release, CPU s", "Current, CPU s", "Current time over the release's"],
        [[*row, f"{median(ratios):.3f} ({ratios[0]:.3f} to {ratios[-1]:.3f})"]],
    )


if __name__ == "__main__":
    main()
