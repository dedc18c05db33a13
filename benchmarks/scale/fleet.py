"""Measure the fleet's own limits, on real servers and workers. Where an engine only sleeps, it says so."""

import argparse
import tempfile
import time
from datetime import datetime
from math import ceil
from pathlib import Path
from statistics import median

from benchmarks.contenders import PRODUCT, hardware, print_table, recordings, run
from rig import media
from rig.processes import Fleet, own_fleet
from rig.scripted import logged_batches
from rig.servers import eventually
from stenopool.pipeline.window import samples

_POLL_SECONDS = 0.5


def scaling(_: argparse.Namespace) -> None:
    """Simulation: one recording on 1 worker and on 8, each of which sleeps a second for a window."""
    rows: list[list[float]] = []
    for count in (1, 8):
        with own_fleet() as fleet:
            fleet.add_workers(1, "--role", "prepare")
            fleet.add_workers(
                count, "--role", "transcribe", "--window-seconds", 1, "--inference-batch-size", 4
            )
            seconds = _seconds_to_end(fleet, [fleet.api.submit(_recording(fleet, hours=2.5))])
            rows.append([count, _windows(fleet), seconds])
    table = [
        [count, windows, f"{seconds:.1f}", f"{rows[0][2] / seconds:.2f}"] for count, windows, seconds in rows
    ]
    print_table(["Workers", "Windows", "Seconds", "Speed-up"], table)


def length(_: argparse.Namespace) -> None:
    """A fresh worker's memory and pace on 1 hour and on 10. Its engine takes no time and no memory."""
    rows = []
    for hours in (1, 10):
        with own_fleet() as fleet:
            source, (worker,) = _recording(fleet, hours), fleet.add_workers(1)
            started, job = time.perf_counter(), fleet.api.submit(source)
            eventually(lambda fleet=fleet, job=job: fleet.api.read(job, "session")["segments"])
            first, seconds = time.perf_counter() - started, _seconds_to_end(fleet, [job])
            pace = [f"{3600 * hours / seconds:.0f}", f"{_windows(fleet) / seconds:.1f}"]
            rows.append([hours, f"{worker.peak_bytes / 1e6:.0f}", f"{first:.2f}", *pace])
    print_table(["Hours", "Peak MB", "First segment, s", "× real time", "Windows a second"], rows)


def overtaking(_: argparse.Namespace) -> None:
    """Simulation: 10-second clips, one at a time, behind a 10-hour job. A full batch of 16 sleeps 3 s."""
    with own_fleet() as fleet:
        fleet.add_workers(1, "--batch-seconds", 0.6, "--window-seconds", 0.15, "--inference-batch-size", 16)
        speech = media.Speech(media.lines().audio[: samples(10)])
        clip = fleet.put(media.write(Path(fleet.folder, "clip.wav"), speech))
        long, waits = fleet.api.submit(_recording(fleet, hours=10)), []
        eventually(lambda: fleet.api.read(long)["progress"] > 0.005)
        for number in range(10):
            time.sleep(0.3 * number)  # To arrive at every moment of a batch.
            waits.append(_seconds_to_end(fleet, [fleet.api.submit(clip)]) / 3)
        done = f"{fleet.api.read(long)['progress']:.0%}"
    header = ["Median, in batches", "Worst, in batches", "The long job was then at"]
    print_table(header, [[f"{median(waits):.2f}", f"{max(waits):.2f}", done]])


def busy(_: argparse.Namespace) -> None:
    """Simulation: how busy an engine of 15 windows a second is, with 50 ms on each S3 call."""
    with own_fleet() as fleet:
        batch_log, (preparer,) = Path(fleet.folder, "batch_log"), fleet.add_workers(1, "--role", "prepare")
        job = fleet.api.submit(_recording(fleet, hours=3))
        eventually(lambda: fleet.query("SELECT prepared FROM jobs") == [(True,)], 600)
        preparer.end()
        fleet.s3.behave(delay_seconds=0.05)
        flags = [
            "--window-seconds",
            1 / 15,
            "--inference-batch-size",
            16,
            "--threads",
            3,
            "--batch-log",
            batch_log,
        ]
        fleet.add_workers(1, "--role", "transcribe", *flags)
        _seconds_to_end(fleet, [job])
        done = logged_batches(batch_log)
    span = done[-1]["started"] + done[-1]["seconds"] - done[0]["started"]
    share = sum(batch["seconds"] for batch in done) / span
    print_table(["Batches", "Seconds", "Engine busy"], [[len(done), f"{span:.1f}", f"{share:.1%}"]])


def overhead(given: argparse.Namespace) -> None:
    """Real Whisper: --recordings through REST, Redis, S3 and Postgres, against the local command."""
    files, rows = recordings([given.recordings]), []
    for _ in range(given.rounds):
        local = run(PRODUCT, files, given.model, words=True).seconds
        with own_fleet(models=given.model) as fleet:
            fleet.add_workers(1)
            started, jobs = time.perf_counter(), [fleet.api.submit(file) for file in files]
            _seconds_to_end(fleet, jobs)
            for job in jobs:
                fleet.api.transcript(job)
            seconds = time.perf_counter() - started
        rows.append([f"{local:.1f}", f"{seconds:.1f}", f"{local / seconds:.0%}"])
    print_table(["Command, s", "Fleet, s", "Fleet's share of the command's speed"], rows)


def _recording(fleet: Fleet, hours: float) -> str:
    """Upload the sample's MP3 joined to itself, and return its address."""
    with tempfile.NamedTemporaryFile(suffix=".mp3") as file:
        file.write(media.SAMPLE.read_bytes() * ceil(3600 * hours / media.lines().seconds))
        file.flush()
        return fleet.put(Path(file.name))


def _seconds_to_end(fleet: Fleet, job_ids: list[str]) -> float:
    """Wait for the jobs, and return the time from the first submission to the last end."""
    while fleet.query("SELECT 1 FROM jobs WHERE id = ANY(%s) AND finished_at IS NULL", job_ids):
        time.sleep(_POLL_SECONDS)
    jobs = [fleet.api.read(job_id) for job_id in job_ids]
    assert all(job["state"] == "succeeded" for job in jobs), jobs
    first, last = min(job["created_at"] for job in jobs), max(job["finished_at"] for job in jobs)
    return (datetime.fromisoformat(last) - datetime.fromisoformat(first)).total_seconds()


def _windows(fleet: Fleet) -> int:
    return fleet.query("SELECT sum(stitched) FROM jobs")[0][0]


def main() -> None:
    measures = {measure.__name__: measure for measure in (scaling, length, overtaking, busy, overhead)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="+", choices=measures)
    parser.add_argument("--recordings", type=Path, default=media.SAMPLE.parent)
    parser.add_argument("--model", default="base")
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    for name in given.measures:
        print(f"{measures[name].__doc__} On {hardware()}.\n", flush=True)
        measures[name](given)


if __name__ == "__main__":
    main()
