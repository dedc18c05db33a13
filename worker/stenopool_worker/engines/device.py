"""This module chooses the device, the precision and the number of threads for an engine."""

import math
import os
from dataclasses import dataclass
from pathlib import Path

import ctranslate2

from stenopool.errors import StenopoolError


@dataclass(frozen=True)
class Device:
    kind: str
    compute_type: str
    replicas: int
    threads: int
    batch_size: int | None  # None leaves it to the engine.


def choose_device(wanted: str = "auto", batch_size: int | None = None) -> Device:
    if wanted != "cpu" and ctranslate2.get_cuda_device_count():
        half = "float16" in ctranslate2.get_supported_compute_types("cuda")
        # While one slot has the GPU, the others fetch, compute features and commit.
        return Device("cuda", "float16" if half else "float32", replicas=1, threads=3, batch_size=batch_size)
    if wanted == "cuda":
        raise StenopoolError("no_gpu", "STENOPOOL_DEVICE is cuda, but CUDA finds no GPU.")
    # A replica per core is faster than one replica on all cores, and the replicas share their weights.
    cores = usable_cores()
    return Device("cpu", "int8", replicas=cores, threads=cores, batch_size=batch_size)


def usable_cores(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """Count the cores that may be used. A container sees all the host's, but is throttled past its quota."""
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # cgroup v2, then v1.
        if (cgroup / files[0]).exists():
            quota, period = " ".join((cgroup / name).read_text() for name in files).split()
            if quota.isdigit():
                return min(visible, math.ceil(int(quota) / int(period)))
    return visible
