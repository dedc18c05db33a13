"""This module says where an engine runs, and with how many threads."""

import math
import os
from dataclasses import dataclass
from pathlib import Path

from stenopool_worker.engines.cuda.batch_size import gpu_batch_size
from stenopool_worker.engines.cuda.driver import Card, free_bytes

# The language vote needs three windows. A batch also saves reads of the weights and trips to the ledger.
_CPU_BATCH_SIZE = 4


@dataclass(frozen=True)
class Device:
    replicas: int
    threads: int
    batch_size: int | None  # With None, `inference_batch_size` chooses one.
    card: Card | None = None

    @property
    def kind(self) -> str:
        return "cuda" if self.card else "cpu"

    def inference_batch_size(self, gpu_bytes_per_window: float) -> int:
        if not self.card:
            return self.batch_size or _CPU_BATCH_SIZE
        return gpu_batch_size(self.batch_size, free_bytes(), gpu_bytes_per_window)


def cpu_device(batch_size: int | None = None) -> Device:
    # A replica per core is faster than one replica on all cores, and the replicas share their weights.
    return Device(replicas=usable_cores(), threads=usable_cores(), batch_size=batch_size)


def gpu_device(card: Card, batch_size: int | None = None) -> Device:
    # A replica waits for the CPU while it aligns words, so a second keeps the GPU busy. The third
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
