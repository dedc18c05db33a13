"""Time one tenant's clip and its webhook, idle and while another's sources drip and its receivers hang."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from benchmarks.contenders import hardware, print_table
from rig import media
from rig.processes import own_fleet
from rig.web_server import WebServer
from stenopool import Client
from stenopool.ledger import Ledger
from stenopool.settings import Settings

_SLOW = 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=9, help="In each phase.")
    parser.add_argument("--rounds", type=int, default=3)
    given, rows = parser.parse_args(), []
    print(f"A fleet with one worker and base, on {hardware()}. Times are in seconds.\n")
    with own_fleet(models="base", allow_hosts="127.0.0.1") as fleet, WebServer() as web:
        tenants = Ledger(Settings(database_url=fleet.settings["database_url"])).tenants
        quick, slow = (Client(fleet.api.url, tenants.create_key(name)[1]) for name in ("quick", "slow"))
        clip = web.serve(
            "/clip.wav", media.write(Path(fleet.folder, "clip.wav"), media.lines(0, 2)).read_bytes()
        )
        fleet.add_workers(1)
        _clip_times(quick, web, clip)
        for _ in range(given.rounds):
            idle = [_clip_times(quick, web, clip) for _ in range(given.clips)]
            dripping = [slow.submit(web.drip("/drip")) for _ in range(_SLOW)]
            hanging = [slow.submit(web.drip("/drip"), webhook_url=web.hang("/hang")) for _ in range(_SLOW)]
            for job in hanging:
                slow.cancel(job)
            time.sleep(2)
            loaded, held = [_clip_times(quick, web, clip) for _ in range(given.clips)], len(web.open_requests)
            for job in dripping + hanging:
                slow.delete(job)
            freed = _seconds_until(lambda: not web.open_requests)
            medians = [[median(part) for part in zip(*phase, strict=True)] for phase in (idle, loaded)]
            pairs = [f"{a:.2f}, {b:.2f}, {b / a:.2f}" for a, b in zip(*medians, strict=True)]
            rows.append([*pairs, f"{max(hook for _, hook in loaded):.2f}", held, f"{freed:.1f}"])
    header = [f"{what}: idle, loaded, ratio" for what in ("Transcript", "Webhook")]
    print_table([*header, "Slowest webhook", "Slow requests open", "Freed after a delete in"], rows)


def _clip_times(client: Client, web: WebServer, clip: str) -> tuple[float, float]:
    """Return the seconds from the submission to the job's end, and to the arrival of its webhook."""
    hook, earlier = web.serve("/hook", 200), len(web.received["/hook"])
    before = time.time()
    job = client.submit(clip, webhook_url=hook)
    _seconds_until(lambda: len(web.received["/hook"]) > earlier)
    arrived, ended = time.time(), client.job(job)
    assert ended.state == "succeeded" and ended.finished_at
    return ended.finished_at.timestamp() - before, arrived - before


def _seconds_until(condition: Callable[[], bool]) -> float:
    started = time.perf_counter()
    while not condition():
        time.sleep(0.005)
    return time.perf_counter() - started


if __name__ == "__main__":
    main()
