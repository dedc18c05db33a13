"""Run the product or a peer on some recordings, as a whole process, and measure it."""

import json
import os
import platform
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rig.release import RELEASED_COMMIT, check_out
from rig.scoring.words import Score, score
from stenopool.settings import read_settings
from stenopool_worker.engines.cuda.driver import Card, list_cards
from stenopool_worker.engines.cuda.monitor import monitor_card
from stenopool_worker.engines.device import usable_cores
from stenopool_worker.engines.registry import fetch_model

PRODUCT, RELEASE = "stenopool", "release"
_REFERENCES = (".txt", ".tsv", ".rttm", ".stm")


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_bytes: int
    gpu_busy: float | None
    transcripts: dict[Path, dict[str, Any]]

    @property
    def audio_seconds(self) -> float:
        return sum(transcript["duration"] for transcript in self.transcripts.values())

    @property
    def score(self) -> Score:
        return sum((score(file, transcript) for file, transcript in self.transcripts.items()), Score())


def recordings(places: Iterable[Path]) -> list[Path]:
    """Return the files, and those in the folders, that have a reference beside them."""
    files = [file for place in places for file in (sorted(place.iterdir()) if place.is_dir() else [place])]
    found = [f for f in files if f.suffix not in _REFERENCES and f.with_suffix(".txt").exists()]
    return found or sys.exit("No recording there has a reference, NAME.txt, beside it.")


def run(
    contender: str, files: Sequence[Path], model: str | None, *, words: bool, flags: Sequence[str] = ()
) -> Run:
    """Run a contender, which may name a model of its own, as in `default:large-v3-turbo`.

    All read the same converted weights. Start-up and model load are in the time. With no model or `auto`,
    the product and its last release each use their default.
    """
    contender, _, own_model = contender.partition(":")
    model = None if (named := own_model or model) == "auto" else named
    weights = model and fetch_model(read_settings(), model)
    if contender in (PRODUCT, RELEASE):
        command = ["stenopool_cli", "transcribe", "--format", "json", *flags]
        command += ["--model", model] if model else []
        command += [] if words else ["--timestamps", "none"]
    else:
        command = ["benchmarks.peer", contender, "--model", str(weights), *["--words"] * words]
    with tempfile.TemporaryDirectory() as scratch:
        python = (
            check_out(RELEASED_COMMIT, f"{scratch}/source").python
            if contender == RELEASE
            else [sys.executable]
        )
        places = [*map(str, files), "--output-dir", scratch]
        with monitor_card(_first_card()) as use:
            seconds, peak = measured([*python, "-m", *command[:2], *places, *command[2:]], scratch)
        results = {file: json.loads(Path(scratch, f"{file.stem}.json").read_bytes()) for file in files}
    return Run(seconds, peak, use.busy_share, results)


def _first_card() -> Card | None:
    return next(iter(list_cards()), None) if read_settings().device != "cpu" else None


def hardware() -> str:
    return card.name if (card := _first_card()) else f"{usable_cores()} CPU cores ({platform.machine()})"


def measured(command: Sequence[str], home: str) -> tuple[float, int]:
    """Run the command, and return its seconds and its peak of resident memory in bytes.

    Linux starts a child's peak at its parent's, so the caller must never have been the larger of the two.
    """
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        process = subprocess.Popen(command, env=os.environ | {"STENOPOOL_HOME": home}, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, status
        if status:
            log.seek(0)
            sys.exit(f"{' '.join(command[:4])} failed:\n{log.read()}")
    if usage.ru_maxrss <= resource.getrusage(resource.RUSAGE_SELF).ru_maxrss:
        print(f"The peak of {' '.join(command[:3])[:80]} may be this process's own.", file=sys.stderr)
    return seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print the table as Markdown, to paste into the docs."""
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
