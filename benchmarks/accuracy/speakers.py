"""Measure who-said-what: errors and speed beside sherpa-onnx, a panel with known voices, and memory.

It needs the extra `peers`, and the recordings in ../shared/audio.
"""

import argparse
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.accuracy.speaker_errors import Errors, reference_turns
from benchmarks.accuracy.speaker_peer import SherpaOnnx
from benchmarks.contenders import PRODUCT, hardware, measured, print_table, run
from rig import media
from rig.panel import Turn, panel, readers
from rig.scoring.speakers import (
    misplaced,
    transcript_words,
    words_of,
)
from stenopool.pipeline.voices import WindowVoices
from stenopool.pipeline.window import SAMPLE_RATE
from stenopool.settings import read_settings
from stenopool_cli.benchmark.workload import prepare_workload
from stenopool_worker.audio.samples import from_pcm
from stenopool_worker.speakers.models import fetch_speaker_models, load_diarizer
from stenopool_worker.speakers.recording import voices_of_recording

_SETS = {"calls": "*.ogg", "conversations": "*.ogg", "meetings": "*.flac"}
_PANEL_SECONDS = 1800
_ONE_JOB = """
import sys
from pathlib import Path
import structlog
from rig.local_server import LocalServer
from rig.scripted import ScriptedEngine
from rig.servers import eventually
structlog.configure(logger_factory=structlog.PrintLoggerFactory(sys.stderr))
with LocalServer(Path(sys.argv[1]), ScriptedEngine(), embedding_model=sys.argv[3]) as server:
    job = server.submit(Path(sys.argv[2]), speakers="auto")
    eventually(lambda: server.ledger.job_queries.job(job).finished_at, 7200)
    assert server.ledger.job_queries.transcript(job).speakers
"""


def errors(model: str, scratch: Path) -> None:
    peer, rows = SherpaOnnx(*fetch_speaker_models(read_settings()), scratch), []
    for name, pattern in _SETS.items():
        files, found = sorted((media.SHARED / "audio" / name).glob(pattern)), defaultdict(Errors)
        for file, transcript in _transcripts(files, model, "--speakers", "auto").items():
            found["Stenopool"].add(
                file, transcript["duration"], _turns(transcript), transcript_words(transcript)
            )
            turns = peer(media.decoded(file))
            found["sherpa-onnx"].add(file, transcript["duration"], turns, transcript_words(transcript, turns))
        by_count = defaultdict(list)
        for file in files:
            by_count[len({turn.speaker for turn in reference_turns(file)})].append(file)
        for count, alike in by_count.items():
            for file, told in _transcripts(alike, model, "--speakers", str(count)).items():
                found["told the count"].add(file, told["duration"], _turns(told), transcript_words(told))
        rows += [[name, who, *found[who].cells()] for who in ("Stenopool", "told the count", "sherpa-onnx")]
    header = ["Set", "", "DER %", "Missed", "False", "Confused", "Words misplaced %", "Right count"]
    print_table(header, rows)


def named_panel(model: str, scratch: Path) -> None:
    """Every reader is known from two utterances that are not in the panel, and one more voice is absent."""
    books, rows = readers(), []
    samples = {name: own[1] + own[2] for name, own in books.items()} | {"absent": media.lines(0, 3)}
    known = ",".join(f"{name}={media.write(scratch / f'{name}.wav', s)}" for name, s in samples.items())
    rest = {name: own[3:] for name, own in books.items()}
    cases = [
        ("All readers", rest, _PANEL_SECONDS),
        *((f"{name} alone", {name: rest[name]}, 120) for name in rest),
    ]
    made = {}
    for number, (case, utterances, seconds) in enumerate(cases):
        speech, turns = panel(utterances, seconds)
        made[media.write(scratch / f"panel-{number}.flac", speech)] = case, words_of(turns)
    for file, transcript in _transcripts(list(made), model, "--known-speakers", known).items():
        (case, right), names = made[file], sorted(speaker["name"] for speaker in transcript["speakers"])
        wrong, words = misplaced(right, transcript_words(transcript))
        rows.append([case, f"{transcript['duration'] / 60:.0f}", ", ".join(names), f"{wrong} of {words}"])
    print_table(["Recording", "Minutes", "Speakers", "Words misplaced"], rows)


def speed(model: str, scratch: Path) -> None:
    """Time one core in turns. Windows are cut beforehand, since transcribing needs them anyway."""
    settings, file = read_settings(), media.SHARED / "audio/conversations/ami-ES2004a-948s.ogg"
    diarizer, peer = load_diarizer(settings), SherpaOnnx(*fetch_speaker_models(settings), scratch)
    windows, audio, rounds = (
        prepare_workload([file], settings.model_cache).windows,
        media.decoded(file),
        [],
    )
    for _ in range(3):
        started = time.process_time()
        found = [WindowVoices(n, None, diarizer(from_pcm(w.pcm), w.speech)) for n, w in enumerate(windows)]
        voices_of_recording(found, [], 1, 100)
        between = time.process_time()
        peer(audio)
        rounds.append((between - started, time.process_time() - between))
    speeds = [f"{len(audio) / SAMPLE_RATE / median(side):.1f}" for side in zip(*rounds, strict=True)]
    ratio = median(theirs / ours for ours, theirs in rounds)
    print_table(["Stenopool, times real time a core", "sherpa-onnx", "Ratio"], [[*speeds, f"{ratio:.1f}"]])


def memory(model: str, scratch: Path) -> None:
    """Run all the steps in one process. Its engine is scripted, so that no large model hides a growth."""
    part, rows = scratch / "part.mp3", []
    # The panel's samples would count towards the peaks. A fork would copy the locks of running threads.
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        pool.submit(_write_panel, part).result()
    for hours in (1, 10):
        file = media.joined(scratch / f"{hours}.mp3", *[part] * (hours * 3600 // _PANEL_SECONDS))
        command = [sys.executable, "-c", _ONE_JOB, str(scratch / f"home-{hours}"), str(file)]
        rows.append((hours, *measured([*command, read_settings().embedding_model], str(scratch))))
    print_table(
        ["Hours", "Seconds", "Peak MB", "Over one hour's"],
        [
            [hours, f"{seconds:.0f}", f"{peak / 1e6:.0f}", f"{peak / rows[0][2]:.2f}"]
            for hours, seconds, peak in rows
        ],
    )


def _write_panel(path: Path) -> None:
    media.write(path, panel(readers(), _PANEL_SECONDS)[0])


def _transcripts(files: Sequence[Path], model: str, *flags: str) -> dict[Path, dict[str, Any]]:
    return run(PRODUCT, files, model, words=True, flags=["--language", "en", *flags]).transcripts


def _turns(transcript: dict[str, Any]) -> list[Turn]:
    return [Turn(*turn, speaker["name"]) for speaker in transcript["speakers"] for turn in speaker["turns"]]


def main() -> None:
    parts = {"errors": errors, "panel": named_panel, "speed": speed, "memory": memory}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=parts)
    parser.add_argument("--model", default="base")
    given = parser.parse_args()
    print(f"{given.model}, on {hardware()}.\n")
    for name in given.only or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](given.model, Path(scratch))


if __name__ == "__main__":
    main()
