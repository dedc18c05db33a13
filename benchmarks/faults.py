"""Take jobs through seeded faults, on real workers, Postgres, Redis and S3, and compare with a calm run."""

import argparse
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from random import Random

import psutil

from benchmarks.contenders import print_table
from tests.rig import media
from tests.rig.faults import DIARIZE, NoFaultCaused, ServiceFaults, WorkerFaults, kinds
from tests.rig.processes import Fleet, own_fleet
from tests.rig.retrying_client import RetryingClient, TrackedJob
from tests.rig.scripted import logged_batches
from tests.rig.servers import eventually

SETTINGS = {"lease_seconds": 3, "stall_seconds": 15, "grace_seconds": 2}
_WORKERS = 3
_LONG, _DIALOGUE = "long.wav", "dialogue.wav"
_OPTIONS = {_DIALOGUE: {"speakers": "auto"}}
# A commit under a lost lease counts its window a second time, even where its text happens to be the same.
_UNBALANCED = (
    "SELECT count(*) FROM jobs WHERE unread_samples < 0 OR (state = 'succeeded' AND unread_samples > 0)"
)


@dataclass(frozen=True)
class Outcome:
    jobs: int
    faults: Counter[str]
    violations: Counter[str]
    causes: dict[str, int]
    windows: int
    windows_read: int


class FaultRun:
    def __init__(
        self, fleet: Fleet, seed: int, worker_flags: Sequence[str] = (), *, speakers: bool = False
    ) -> None:
        self._fleet, self._seed, self._client = fleet, seed, RetryingClient(fleet.api)
        self._batch_log = Path(fleet.folder, "batch_log")
        self._flags = ["--batch-seconds", "0.5", "--batch-log", str(self._batch_log), *worker_flags]
        files = _recordings(Path(fleet.folder)) + ([_dialogue(Path(fleet.folder))] if speakers else [])
        self._files = {file.name: file for file in files}
        self._sources = {name: fleet.put(file) for name, file in self._files.items()}
        self._faults: Counter[str] = Counter()
        self._copies = count()

    def run(self, jobs: int, faults: int, only: Sequence[str] = ()) -> Outcome:
        """Faults of workers and of services come at once, each in an order that the seed gives."""
        fleet, randoms = self._fleet, [Random(f"{self._seed} {track}") for track in range(2)]
        fleet.add_workers(_WORKERS, *self._flags)
        calm_jobs = {
            name: fleet.api.submit(source, **_OPTIONS.get(name, {})) for name, source in self._sources.items()
        }
        calm = {name: fleet.api.transcript(job)["segments"] for name, job in calm_jobs.items()}
        assert all(calm.values()), "Empty transcripts would be equal whatever happened."
        if _DIALOGUE in calm:
            assert {segment["speaker"] for segment in calm[_DIALOGUE]} == {"A", "B"}
        causes = [
            WorkerFaults(
                fleet, randoms[0], lambda kind: self._submit(_DIALOGUE if kind == DIARIZE else _LONG)
            ),
            ServiceFaults(fleet, randoms[1], lambda: self._submit("clip.wav"), self._replaceable),
        ]
        tracks = [[kind for kind in kinds(cause) if self._is_wanted(kind.__name__, only)] for cause in causes]
        with self._in_background(self._replace_dead_workers), ThreadPoolExecutor() as pool:
            with self._in_background(self._client.poll):
                shares = [round(faults * len(track) / sum(map(len, tracks))) for track in tracks]
                list(pool.map(self._cause_faults, tracks, randoms, shares, [-(-jobs // faults)] * 2))
            with suppress(TimeoutError):  # Then they are counted as stuck.
                eventually(self._client.poll, 180)
        violations = self._client.violations(calm)
        violations["jobs with a window committed twice"] = fleet.query(_UNBALANCED)[0][0]
        ((made, windows),) = fleet.query("SELECT count(*), sum(stitched) FROM jobs")
        violations["jobs made twice"] = made - len(self._client.jobs) - len(calm)
        attempts = dict(fleet.query("SELECT cause, count(*) FROM attempts GROUP BY cause"))
        for (message,) in fleet.query("SELECT message FROM attempts WHERE cause = 'internal_error'"):
            violations[message] += 1
        read = sum(batch["windows"] for batch in logged_batches(self._batch_log))
        return Outcome(len(self._client.jobs), self._faults, violations, attempts, windows, read)

    def _is_wanted(self, fault: str, only: Sequence[str]) -> bool:
        return fault in only if only else _DIALOGUE in self._files or "diarization" not in fault

    def _cause_faults(
        self, track: list[Callable[[], None]], random: Random, faults: int, jobs_each: int
    ) -> None:
        """Every kind comes once before any comes again."""
        ahead: list[Callable[[], None]] = []
        while faults:
            ahead = ahead or random.sample(track, len(track))
            fault = ahead.pop()
            for _ in range(jobs_each):
                self._submit(random.choice(list(self._files)), upload=random.random() < 0.3)
            with suppress(NoFaultCaused, psutil.NoSuchProcess):  # The worker was already on its way out.
                fault()
                self._faults[fault.__name__] += 1
                faults -= 1

    def _submit(self, name: str, *, upload: bool = False) -> None:
        options = _OPTIONS.get(name, {})
        if upload:
            file = (name, self._files[name].read_bytes())
            self._client.submit(TrackedJob(name), files={"file": file}, data=options)
        else:
            self._client.submit(TrackedJob(name), json={"source": self._sources[name], **options})

    def _replaceable(self) -> str:
        key = f"copy-{next(self._copies)}.wav"
        source = self._fleet.put(self._files[_LONG], key)
        self._client.submit(TrackedJob(_LONG, may_fail_with="source_changed"), json={"source": source})
        return key

    def _replace_dead_workers(self) -> None:
        if sum(worker.poll() is None for worker in self._fleet.workers) < _WORKERS:
            self._fleet.start_worker(*self._flags)

    @contextmanager
    def _in_background(self, task: Callable[[], object]) -> Iterator[None]:
        over = threading.Event()

        def repeat() -> None:
            while not over.wait(0.5):
                task()

        with ThreadPoolExecutor(1) as pool:
            repeating = pool.submit(repeat)
            try:
                yield
            finally:
                over.set()
            repeating.result()


def _recordings(folder: Path) -> list[Path]:
    """Make recordings that range from one window to three blocks."""
    return [
        media.write(folder / "clip.wav", media.lines(0, 2)),
        media.write(folder / "minute.wav", media.lines()),
        media.write(folder / "talk.wav", media.lines(1), repeats=3),
        media.write(folder / _LONG, media.lines(2), repeats=11),
    ]


def _dialogue(folder: Path) -> Path:
    reply = media.spoken("I have written all of that down. Please go on, and tell me what happened next.")
    return media.write(folder / _DIALOGUE, media.lines(0, 3) + reply + media.lines(3, 5) + reply)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=200, help="At least so many.")
    parser.add_argument("--faults", type=int, default=105)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    with own_fleet(**SETTINGS) as fleet:
        outcome = FaultRun(fleet, given.seed, speakers=True).run(given.jobs, given.faults)
    twice = outcome.windows_read - outcome.windows
    print(f"{outcome.jobs} jobs, {outcome.faults.total()} faults, seed {given.seed}.")
    print(f"Windows read twice: {twice} of {outcome.windows}, or {twice / outcome.windows:.1%}.\n")
    print_table(["Fault", "Times"], sorted(outcome.faults.items()))
    print_table(["Attempts ended by", "Steps"], sorted(outcome.causes.items()))
    print_table(["Broken promise", "Count"], outcome.violations.items())
    sys.exit(any(outcome.violations.values()))


if __name__ == "__main__":
    main()
