"""Time the same windows with and without the check of their language, on recordings in one language."""

import argparse
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

from benchmarks.contenders import hardware, print_table, recordings
from stenopool.options import JobOptions
from stenopool.settings import read_settings
from stenopool_cli.benchmark.workload import StoredWindow, prepare_workload
from stenopool_worker.audio.samples import from_pcm
from stenopool_worker.engines.interface import Engine, TranscriptionRequest, WindowAudio
from stenopool_worker.engines.registry import load_engine
from stenopool_worker.recognition.recognizer import recognize


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("places", nargs="+", type=Path, help="Folders or files.")
    parser.add_argument("--model", default="parakeet")
    parser.add_argument("--language", default="en")
    parser.add_argument("--windows", type=int, default=48)
    given = parser.parse_args()
    settings = read_settings()
    windows = prepare_workload(recordings(given.places), settings.model_cache, given.windows).windows
    engine = load_engine(settings, given.model)
    _seconds(engine, windows[0], given.language, checked=False)  # The first window warms the model up.
    seconds: Counter[bool] = Counter()
    for number, window in enumerate(windows):
        for checked in (True, False) if number % 2 else (False, True):
            seconds[checked] += _seconds(engine, window, given.language, checked=checked)
    print(f"{len(windows)} windows on {hardware()}. Loading what the check needs is in its time.\n")
    row = [given.model, f"{seconds[False]:.1f}", f"{seconds[True]:.1f}"]
    print_table(
        ["Model", "Unchecked, s", "Checked, s", "Cost"], [[*row, f"{seconds[True] / seconds[False] - 1:.1%}"]]
    )


def _seconds(engine: Engine, window: StoredWindow, language: str, *, checked: bool) -> float:
    request = TranscriptionRequest(WindowAudio(from_pcm(window.pcm), window.speech), JobOptions(), language)
    with nullcontext() if checked else patch.object(engine, "language_doubts", _no_doubts):
        started = time.perf_counter()
        recognize(engine, [request])
        return time.perf_counter() - started


def _no_doubts(requests: Sequence[TranscriptionRequest], _: object) -> list[list[object]]:
    return [[] for _ in requests]


if __name__ == "__main__":
    main()
