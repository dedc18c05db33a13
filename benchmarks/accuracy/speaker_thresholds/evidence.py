"""This module runs a case as a real job once, and keeps what its clustering was given."""

import pickle
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from unittest.mock import patch

from benchmarks.accuracy.speaker_thresholds.cases import CLIPS, Case
from rig import media
from rig.local_server import LocalServer
from rig.servers import eventually
from stenopool.pipeline.results import Phrase
from stenopool.pipeline.voices import WindowVoices
from stenopool.settings import read_settings
from stenopool_worker.engines.registry import load_engine
from stenopool_worker.speakers.recording import Voice, voices_of_recording
from stenopool_worker.steps.speakers import finalize

_LONGEST_JOB_SECONDS = 7200


@dataclass(frozen=True)
class Evidence:
    windows: Sequence[WindowVoices]
    phrases: Sequence[Phrase]


def evidence_of(case: Case, folder: Path) -> Evidence:
    """Return the case's embeddings and words, from the folder if an earlier run left them there."""
    if not (file := folder / f"{case.name}.pickle").exists():
        file.write_bytes(pickle.dumps(_transcribed(case)))
    return pickle.loads(file.read_bytes())


def _transcribed(case: Case) -> Evidence:
    seen = []

    def watching(windows: Sequence[WindowVoices], phrases: Iterable[Phrase], *counts: int) -> list[Voice]:
        seen.append(Evidence(windows, list(phrases)))
        return voices_of_recording(windows, seen[-1].phrases, *counts)

    with (
        tempfile.TemporaryDirectory() as home,
        patch.object(finalize, "voices_of_recording", watching),
        LocalServer(Path(home), _engine(case.model)) as server,
    ):
        job = server.submit(_written(case, Path(home)), speakers="auto", language="en")
        eventually(lambda: server.ledger.job_queries.job(job).finished_at, _LONGEST_JOB_SECONDS)
    return seen[-1]


def _written(case: Case, folder: Path) -> Path:
    if case.kind in CLIPS:
        return case.source
    speech = case.speech()
    if case.kind == "panel":  # Ten hours of samples would not fit in memory.
        return media.joined(folder / "case.mp3", *[media.write(folder / "once.mp3", speech)] * case.times)
    return media.write(folder / "case.flac", sum([speech] * (case.times - 1), speech))


_engine = cache(lambda model: load_engine(read_settings(), model))
