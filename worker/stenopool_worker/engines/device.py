"""This module says where an engine runs, and with how many threads."""

import math
import os
from dataclasses import dataclass
from pathlib import Path

from stenopool_worker.engines.cuda.driver import Card


@dataclass(frozen=True)
class Device:
    replicas: int
    threads: int
    batch_size: int | None  # None leaves it to the engine.
    card: Card | None = None

    @property
    def kind(self) -> str:
        return "cuda" if self.card else "cpu"


def cpu_device(batch_size: int | None = None) -> Device:
    # A replica per core is faster than one replica on all cores, and the replicas share their weights.
    return Device(replicas=usable_cores(), threads=usable_cores(), batch_size=batch_size)


def gpu_device(card: Card, batch_size: int | None = None) -> Device:
    # Aligning words holds a replica on the host, so a second keeps the card busy meanwhile. The third
    # thread fetches, computes features or commits.
    return Device(replicas=2, threads=3, batch_size=batch_size, card=card)


def usable_cores(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """Count the cores that may be used. A container sees all the host's, but is throttled past its quota."""
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # cgroup v2, then v1.
        if (cgroup / files[0]).exists():
            quota, period = " ".join((cgroup / name).read_text() for name in files).split()
            if quota.isdigit():
                return min(visible, math.ceil(int(quota) / int(period)))
    return visible
