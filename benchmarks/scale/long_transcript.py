"""Measure what four reads at once of a 48-hour transcript add to the API's memory, in each format."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.contenders import hardware, print_table
from rig.browser import long_transcript
from rig.manual_worker import ManualWorker
from rig.processes import Api, own_fleet
from stenopool.formats import FORMATS
from stenopool.ledger import Ledger
from stenopool.settings import Settings
from stenopool.storage.sources import Source

_READERS = 4


def main() -> None:
    print(f"The API and Postgres on {hardware()}. Each row has a new API process.\n")
    paths = [*(f"transcript?format={name}" for name in FORMATS), "session"]
    with own_fleet(models="base", prepare_ahead=10**6) as fleet:
        ledger = Ledger(Settings(database_url=fleet.settings["database_url"], prepare_ahead=10**6))
        job = long_transcript(ManualWorker(ledger), Source("s3://calls/long.mp3", 10**9), hours=48)
        rows = [[path, *_read(fleet.api, f"/v1/jobs/{job}/{path}")] for path in paths]
    print_table(["Read", "MB of each reply", "Seconds for all four", "MB added"], rows)


def _read(api: Api, path: str) -> list[str]:
    def size(_: int) -> int:
        with api.stream("GET", path) as reply:
            return sum(map(len, reply.raise_for_status().iter_bytes()))

    api.process.end()
    api.start()
    api.get("/v1/jobs")
    Path(f"/proc/{api.process.pid}/clear_refs").write_text("5")  # This resets the peak.
    before, started = api.process.peak_bytes, time.perf_counter()
    with ThreadPoolExecutor(_READERS) as pool:
        (each,) = set(pool.map(size, range(_READERS)))
    added = api.process.peak_bytes - before
    return [f"{each / 1e6:.1f}", f"{time.perf_counter() - started:.1f}", f"{added / 1e6:.0f}"]


if __name__ == "__main__":
    main()
