"""A submit's latency on one API process, idle and then among open streams and polls of running jobs."""

import argparse
import asyncio
import json
import multiprocessing
import time
from collections import Counter
from itertools import count, cycle
from multiprocessing.synchronize import Event
from statistics import median, quantiles

from benchmarks.contenders import hardware, print_table
from rig import media
from rig.manual_worker import ManualWorker
from rig.processes import Fleet, own_fleet
from stenopool.ledger import Ledger
from stenopool.settings import Settings

_POLLERS = 100
_WINDOWS = 100  # In each job that is followed.
_BATCH = 16  # Committed each second, as by one GPU.
_SUBMITS_A_SECOND = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, default=500)
    parser.add_argument("--polls", type=int, default=200, help="Each second.")
    parser.add_argument("--seconds", type=int, default=20, help="Of each phase.")
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    print(f"The API, Postgres, Redis, S3 and the load on {hardware()}.\n")
    with own_fleet(models="base", prepare_ahead=10**6) as fleet:
        manual_worker, source = _desk(fleet.settings["database_url"]), fleet.put(media.SAMPLE)
        jobs = [manual_worker.prepared(_WINDOWS) for _ in range(given.streams)]
        rows = [_round(fleet, source, jobs, given) for _ in range(given.rounds)]
    header = ["Idle median, ms", "Idle p95", "Loaded median", "Loaded p95", "p95 ratio"]
    print_table([*header, "Polls a second", "Segments streamed", "Failures"], rows)


def _desk(url: str) -> ManualWorker:
    return ManualWorker(Ledger(Settings(database_url=url, prepare_ahead=10**6)))


def _round(fleet: Fleet, source: str, jobs: list[str], given: argparse.Namespace) -> list[object]:
    idle = _submit_times(fleet, source, given.seconds)
    fresh = multiprocessing.get_context("spawn")
    ready, over, results = fresh.Event(), fresh.Event(), fresh.Queue()
    place = fleet.api.base_url.port, fleet.settings["database_url"]
    fresh.Process(target=_load, args=(*place, jobs, given.polls, ready, over, results)).start()
    if not ready.wait(120):
        raise SystemExit("The streams did not open.")
    loaded = _submit_times(fleet, source, given.seconds)
    over.set()
    seen = results.get(timeout=60)
    figures = [figure for times in (idle, loaded) for figure in (median(times), quantiles(times, n=20)[-1])]
    rest = [round(seen["polls"] / seen["seconds"]), seen["segments"], seen["failures"]]
    return [*(f"{1000 * figure:.1f}" for figure in figures), f"{figures[3] / figures[1]:.2f}", *rest]


def _submit_times(fleet: Fleet, source: str, seconds: int) -> list[float]:
    times = []
    for _ in range(seconds * _SUBMITS_A_SECOND):
        started = time.perf_counter()
        fleet.api.submit(source)
        times.append(time.perf_counter() - started)
        time.sleep(max(1 / _SUBMITS_A_SECOND - times[-1], 0))
    return times


def _load(port: int, url: str, jobs: list[str], polls: int, ready: Event, over: Event, results) -> None:
    """Bare sockets, because an HTTP library would take more of the cores than the server does."""
    seen: Counter[str] = Counter()

    async def run() -> None:
        followers = [_follow(*await _stream(port, job), seen) for job in jobs]
        pollers = [_poll(port, jobs[n::_POLLERS], n / polls, _POLLERS / polls, seen) for n in range(_POLLERS)]
        tasks = list(map(asyncio.create_task, followers + pollers))
        manual_worker, started = _desk(url), time.monotonic()
        ready.set()
        while not over.is_set():
            await asyncio.gather(
                asyncio.sleep(1),
                asyncio.to_thread(lambda: manual_worker.commit(manual_worker.claim(limit=_BATCH))),
            )
        seen["failures"] += sum(task.done() for task in tasks)
        results.put(
            {**dict.fromkeys(["polls", "segments"], 0), **seen, "seconds": time.monotonic() - started}
        )

    asyncio.run(run())


def _request(path: str, tag: str = "") -> bytes:
    return f"GET /v1/jobs/{path} HTTP/1.1\r\nHost: 127.0.0.1\r\nIf-None-Match: {tag}\r\n\r\n".encode()


async def _stream(port: int, job: str) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.write(_request(f"{job}/events"))
    await reader.readuntil(b"event: progress")
    return reader, writer


async def _follow(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, seen: Counter[str]) -> None:
    """It ends only if the stream breaks."""
    async for line in reader:
        seen["segments"] += line == b"event: segment\n"


async def _poll(port: int, jobs: list[str], offset: float, period: float, seen: Counter[str]) -> None:
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    known, started = dict.fromkeys(jobs, (0, "")), time.monotonic()
    for number, job in zip(count(), cycle(jobs)):
        await asyncio.sleep(started + offset + number * period - time.monotonic())
        writer.write(_request(f"{job}/session?after={known[job][0]}", known[job][1]))
        status, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().split("\r\n")
        headers = dict(line.split(": ", 1) for line in lines if line)
        body = await reader.readexactly(int(headers.get("content-length", 0)))
        seen["polls" if status.split()[1] in ("200", "304") else "failures"] += 1
        if " 200 " in status:
            known[job] = json.loads(body)["cursor"], headers["etag"]


if __name__ == "__main__":
    main()
