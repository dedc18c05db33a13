"""Take jobs through seeded faults, on real workers, Postgres, Redis and S3, and compare with a calm run."""

import argparse
import sys
import tempfile

from benchmarks.contenders import print_table
from rig.fault_run.run import SETTINGS, FaultRun
from rig.processes import own_fleet
from rig.release import RELEASED_COMMIT, check_out


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=200, help="At least so many.")
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        release = check_out(RELEASED_COMMIT, folder)
        with own_fleet(command=release.command, **SETTINGS) as fleet:
            outcome = FaultRun(fleet, given.seed, speakers=True, release=release).run(
                given.jobs, given.faults
            )
    twice = outcome.windows_read - outcome.windows
    print(f"{outcome.jobs} jobs, {outcome.faults.total()} faults, seed {given.seed}.")
    print(f"Windows read again, after a fault or in another language: {twice} of {outcome.windows}.\n")
    print_table(["Fault", "Times"], sorted(outcome.faults.items()))
    print_table(["Attempts ended by", "Steps"], sorted(outcome.causes.items()))
    print_table(["Broken promise", "Count"], outcome.violations.items())
    sys.exit(any(outcome.violations.values()))


if __name__ == "__main__":
    main()
