"""This module describes the machine, and prints what was measured on it."""

import platform
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.metadata import distributions, version
from pathlib import Path
from typing import get_args

import psutil

from stenopool_cli.benchmark.measure import Measurement
from stenopool_cli.benchmark.trial import Trial
from stenopool_cli.console.terminal import print_fields, print_table
from stenopool_worker.engines.cuda.driver import Card, list_cards
from stenopool_worker.engines.device import usable_cores
from stenopool_worker.engines.interface import EngineBroken
from stenopool_worker.stages import Stage

_RUNTIMES = re.compile("ctranslate2|onnxruntime|nvidia-|numpy$")


@dataclass(frozen=True)
class Hardware:
    cpu: str
    cores: int
    memory_bytes: int
    gpus: list[Card]


@dataclass(frozen=True)
class Report:
    version: str
    hardware: Hardware
    recordings: list[str]  # Empty if the built-in sample was used.
    prepare_speed: float
    libraries: dict[str, str]  # The versions of Python, the runtimes and NVIDIA's libraries.
    models: list[Measurement] = field(default_factory=list)
    failures: dict[str, str] = field(
        default_factory=dict
    )  # The error of each model that could not be measured.


def new_report(recordings: Sequence[Path], prepare_speed: float) -> Report:
    try:
        cards = list_cards()
    except EngineBroken:  # Loading the model says what is wrong with the driver.
        cards = []
    hardware = Hardware(_cpu_name(), usable_cores(), psutil.virtual_memory().total, cards)
    installed = {found.name: found.version for found in distributions() if _RUNTIMES.match(found.name)}
    libraries = {"python": platform.python_version(), **dict(sorted(installed.items()))}
    return Report(
        version("stenopool"), hardware, list(map(str, recordings)), round(prepare_speed, 1), libraries
    )


def print_header(report: Report) -> None:
    hardware, count = report.hardware, len(report.recordings)
    fields = [("CPU", f"{hardware.cpu}, {hardware.cores} cores, {_gigabytes(hardware.memory_bytes)} GB")]
    for card in hardware.gpus:
        cuda = f"CUDA {card.driver_cuda[0]}.{card.driver_cuda[1]}"
        fields.append((f"GPU {card.number}", f"{card.name}, {_gigabytes(card.memory_bytes)} GB, {cuda}"))
    audio = f"{count} of your recordings" if count else "The built-in sample. Give your own for true figures"
    speed = f"{report.prepare_speed:,.0f} × real time on one core"
    print_fields([*fields, ("Audio", audio), ("Prepare", speed)])


def print_measurement(found: Measurement) -> None:
    on_card, advice = found.device == "cuda", found.advice
    print(f"\n{found.model} on {'GPU 0' if on_card else 'the CPU'}")
    if found.unlike_cpu is not None:
        print(f"Its text differs from the CPU's in {found.unlike_cpu:.1%} of the letters.")
    stages = [stage for stage in get_args(Stage) if stage in found.trials[0].stage_shares]
    gpu_columns = ["GPU GB", "GPU busy"] if on_card else []
    header = ["Batch", "× real time", "Peak GB", *gpu_columns, *map(str.capitalize, stages)]
    print_table(header, [_row(trial, stages, on_card) for trial in found.trials], "")
    print(f"Use {' '.join(f'{name}={value}' for name, value in advice.settings.items())}.")
    print(f"One worker then does {advice.speed:,.0f} hours of speech in an hour.", end=" ")
    memory = f"{advice.memory_limit_bytes // 2**30} GiB"
    print(f"Allow it {memory} of memory, and {advice.prepare_cores:g} more cores to prepare its audio.")


def _row(trial: Trial, stages: Sequence[str], on_card: bool) -> list[str]:
    busy = "" if trial.gpu_busy is None else f"{trial.gpu_busy:.0%}"
    return [
        f"{trial.batch_size}{' (out of memory)' * trial.out_of_memory}",
        f"{trial.speed:,.1f}",
        _gigabytes(trial.peak_bytes),
        *[_gigabytes(trial.gpu_peak_bytes), busy] * on_card,
        *(f"{trial.stage_shares.get(stage, 0):.0%}" for stage in stages),
    ]


def _gigabytes(size: int | None) -> str:
    return "" if size is None else f"{size / 1e9:.1f}"


def _cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    return named[1] if named else platform.processor() or platform.machine()
