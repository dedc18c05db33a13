"""This module causes the faults of a run while its jobs work, and counts the promises that were broken."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from random import Random

import psutil

from rig import scripted_chat
from rig.fault_run.faults import NoFaultCaused, ServiceFaults, WorkerFaults, kinds
from rig.fault_run.workload import CLIP, LONG, Workload
from rig.partition import Network
from rig.processes import COMMAND, Fleet, Process, stenopool
from rig.release import SourceTree
from rig.scripted import logged_batches
from rig.servers import eventually
from rig.web_server import WebServer
from stenopool import Client

SETTINGS = {"lease_seconds": 3, "stall_seconds": 15, "grace_seconds": 2}
_WORKERS = 3
_BATCH_SECONDS = "0.5"
# A commit under a lost lease counts its window a second time, even where its text happens to be the same.
_UNBALANCED = (
    "SELECT count(*) FROM jobs WHERE unread_samples < 0 OR (state = 'succeeded' AND unread_samples > 0)"
)
_WRONG_TOTALS = (
    "SELECT (SELECT count(*) FROM jobs WHERE state IN ('queued', 'failed')) - coalesce(sum(jobs), 0) "
    "FROM job_totals"
)
_UNFINISHED = "SELECT coalesce(sum(metered_seconds), 0) FROM jobs WHERE state != 'succeeded'"
_UNEXPECTED = (
    "SELECT message FROM attempts WHERE cause = 'internal_error' "
    "UNION ALL SELECT error_message FROM jobs WHERE error_code != 'source_changed'"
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
    """With `release`, the fleet begins as that one, and is upgraded after a tenth of the faults."""

    def __init__(
        self,
        fleet: Fleet,
        seed: int,
        worker_flags: Sequence[str] = (),
        *,
        speakers: bool = False,
        release: SourceTree | None = None,
    ) -> None:
        self._fleet, self._workload, self._speakers, self._release = fleet, Workload(fleet), speakers, release
        self._randoms = [Random(f"{seed} {track}") for track in range(2)]
        self._batch_log = Path(fleet.folder, "batch_log")
        self._flags = ["--batch-seconds", _BATCH_SECONDS, "--batch-log", self._batch_log, *worker_flags]
        self._workers: list[Process | None] = [None] * _WORKERS
        self._faults: Counter[str] = Counter()

    def run(self, jobs: int, faults: int | None = None, only: Sequence[str] = ()) -> Outcome:
        """Cause so many faults, or else each kind once, among at least so many jobs."""
        workload, absent = self._workload, () if self._speakers else ("diarization",)
        with (
            WebServer() as self._chat,
            Network(self._fleet) as self._network,
            self._in_background(self._replace_dead_workers),
        ):
            self._chat.serve(scripted_chat.PATH, scripted_chat.fitting)
            workload.add_plain_recordings()
            with self._in_background(workload.client.poll):
                if self._speakers:
                    workload.add_dialogue()
                workload.add_secret()
                if self._release:
                    before = self._cause_faults(jobs // 10, (faults or 0) // 10, only, absent)
                    faults = faults and faults - before
                    self._upgrade()
                    workload.add_newer_features()
                self._cause_faults(jobs, faults, only, absent)
            with suppress(TimeoutError):  # Then they are counted as stuck.
                eventually(workload.is_done, 600)
        return self._outcome()

    def _cause_faults(self, jobs: int, faults: int | None, only: Sequence[str], absent: Sequence[str]) -> int:
        """Faults of workers and of services come at once, each in an order that the seed gives."""
        fleet, workload, randoms = self._fleet, self._workload, self._randoms
        causes = [
            WorkerFaults(fleet, randoms[0], workload.submit_for, self._network),
            ServiceFaults(fleet, randoms[1], lambda: workload.submit(CLIP), workload.submit_replaceable),
        ]

        def is_wanted(fault: Callable[[], None]) -> bool:
            return fault.__name__ in only if only else not any(part in fault.__name__ for part in absent)

        tracks = [list(filter(is_wanted, kinds(cause))) for cause in causes]
        faults = sum(map(len, tracks)) if faults is None else faults
        first = round(faults * len(tracks[0]) / sum(map(len, tracks)))
        jobs_each = [-(-jobs // max(faults, 1))] * 2
        with ThreadPoolExecutor() as pool:
            list(pool.map(self._follow_track, tracks, randoms, [first, faults - first], jobs_each))
        return faults

    def _follow_track(
        self, track: list[Callable[[], None]], random: Random, faults: int, jobs_each: int
    ) -> None:
        """Every kind comes once before any comes again."""
        ahead: list[Callable[[], None]] = []
        while faults:
            ahead = ahead or random.sample(track, len(track))
            fault = ahead.pop()
            for _ in range(jobs_each):
                self._workload.submit_any(random)
            with suppress(NoFaultCaused, psutil.NoSuchProcess):  # The worker was already on its way out.
                fault()
                self._faults[fault.__name__] += 1
                faults -= 1

    def _upgrade(self) -> None:
        """Migrate, and replace each process in an order that the seed gives, with long jobs under way."""
        fleet = self._fleet
        for _ in range(4):
            self._workload.submit(LONG)
        migrated = stenopool("migrate", **fleet.settings)
        assert migrated.returncode == 0, migrated.stderr
        self._release, fleet.api.command = None, COMMAND
        self._workload.deleted_seconds = 0  # Usage begins with the jobs that exist at the upgrade.
        for process in self._randoms[0].sample([fleet.api.process, *self._workers], 1 + _WORKERS):
            self._workload.submit(LONG)
            with suppress(psutil.NoSuchProcess):
                process.terminate()
            eventually(lambda process=process: process.poll() is not None)
            if process is fleet.api.process:
                fleet.api.start(llm_url=self._chat.url)

    def _replace_dead_workers(self) -> None:
        """The first worker is beyond the network that can be cut."""
        for place, worker in enumerate(self._workers):
            if not worker or worker.poll() is not None:
                variables = {} if place else self._network.environment
                command = self._release and [*self._release.python, "-m", "rig.scripted"]
                flags = [*self._flags, *([] if command else ["--bilingual"])]
                self._workers[place] = self._fleet.start_worker(
                    *flags, command=command, variables=variables, llm_url=self._chat.url
                )

    def _outcome(self) -> Outcome:
        fleet, workload = self._fleet, self._workload
        violations = workload.client.violations(workload.calm)
        violations.update(workload.leaks())
        violations["jobs with a window committed twice"] = fleet.query(_UNBALANCED)[0][0]
        ((made, windows),) = fleet.query("SELECT count(*), sum(stitched) FROM jobs")
        violations.update(workload.omissions())
        violations["jobs made twice"] = made - sum(
            map(len, (workload.client.jobs, workload.calm, workload.watched or ()))
        )
        used = sum(day["audio_seconds"] for day in fleet.api.get("/v1/usage?from=2000-01-01").json()["data"])
        whole = Client(fleet.api.url).jobs(state="succeeded")
        ended = sum(job.duration for job in whole) + fleet.query(_UNFINISHED)[0][0] + workload.deleted_seconds
        violations["seconds by which usage differs from the jobs"] = int(abs(used - ended))
        violations["totals that differ from the jobs"] = fleet.query(_WRONG_TOTALS)[0][0]
        attempts = dict(fleet.query("SELECT cause, count(*) FROM attempts GROUP BY cause"))
        for (message,) in fleet.query(_UNEXPECTED):
            violations[message] += 1
        read = sum(batch["windows"] for batch in logged_batches(self._batch_log))
        return Outcome(len(workload.client.jobs), self._faults, violations, attempts, windows, read)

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
