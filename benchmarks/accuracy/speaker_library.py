"""Measure how often the library names an enrolled voice, how often it names a stranger, and its time.

Each voice with 8 s of speech is enrolled from its first half and sought in its second half.
"""

import tempfile
import time
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.contenders import print_table
from rig import media
from rig.scoring.speakers import read_rttm
from stenopool.ledger import Ledger
from stenopool.pipeline.enrolment import LibraryEntry
from stenopool.pipeline.voices import Utterance, WindowVoices
from stenopool.pipeline.window import SAMPLE_RATE, samples
from stenopool.settings import Settings, read_settings
from stenopool_migrations import migrate
from stenopool_worker.audio.speech import find_speech
from stenopool_worker.speakers.clustering import SHORTEST_SEED_SECONDS
from stenopool_worker.speakers.models import load_diarizer
from stenopool_worker.speakers.naming import name_voices
from stenopool_worker.speakers.recording import Voice, voices_of_recording
from stenopool_worker.speakers.voiceprints import Voiceprints

_AUDIO = media.SHARED / "audio"
_ENOUGH_SECONDS, _USED_SECONDS, _LARGE_LIBRARY = 8, 180, 10_000
# The same few people act in all the consultations, and no reference says who. So only one is used.
_UNLABELLED = [_AUDIO / "consultations/RES0209.ogg", *sorted(_AUDIO.glob("long/book-*.mp3"))]
_LABELLED = [
    file
    for file in sorted(_AUDIO.glob("*/*"))
    if file.suffix in (".ogg", ".flac") and file.with_suffix(".rttm").exists()
]


@dataclass(frozen=True)
class Trials:
    """Each try seeks one voice twice: in a library of everyone, and in a library of all the others."""

    tries: int
    missed: list[str]
    wrong: list[str]


def windows_of(file: Path) -> list[WindowVoices]:
    audio, diarizer = media.decoded(file)[: samples(_USED_SECONDS)], load_diarizer(read_settings())
    parts = {
        first: audio[first : first + samples(29)] for first in range(0, len(audio) - SAMPLE_RATE, samples(29))
    }
    found = (diarizer(part, find_speech(part), first / SAMPLE_RATE) for first, part in parts.items())
    return [WindowVoices(number, None, utterances) for number, utterances in enumerate(found)]


def people(recordings: Collection[Path]) -> dict[str, list[Utterance]]:
    """Return each person's utterances, by the references' names or else by diarization."""
    found = defaultdict(list)
    for file in (file for file in [*_LABELLED, *_UNLABELLED] if file in recordings):
        windows = windows_of(file)
        if file in _LABELLED:
            turns = [
                (t.start, t.end, t.speaker.rpartition("_")[2])
                for t in read_rttm(file.with_suffix(".rttm").read_text())
            ]
        else:
            voices = voices_of_recording(windows, [], *[1 + ("consultations" in file.parts)] * 2)
            turns = [(*span, f"{file.stem} {n}") for n, voice in enumerate(voices) for span in voice.spans]
        for u in (u for w in windows for u in w.utterances if u.embedded_seconds >= SHORTEST_SEED_SECONDS):
            names = {
                name
                for start, end, name in turns
                if min(end, u.end) - max(start, u.start) > 0.3 * (u.end - u.start)
            }
            found[names.pop() if len(names) == 1 else ""].append(u)
    return {
        name: own
        for name, own in found.items()
        if name and sum(u.embedded_seconds for u in own) >= _ENOUGH_SECONDS
    }


def voiceprint(utterances: list[Utterance]) -> Voiceprints:
    return Voiceprints.of(utterances).grouped(np.zeros(len(utterances), np.intp))


def name_of(sought: Voiceprints, library: dict[str, Voiceprints]) -> str | None:
    name_voices([voice := Voice(None, sought)], list(library), Voiceprints.joined(list(library.values())))
    return voice.known_name


def trials(found: Mapping[str, list[Utterance]]) -> Trials:
    library = {name: voiceprint(own[: len(own) // 2]) for name, own in found.items()}
    sought = {name: voiceprint(own[len(own) // 2 :]) for name, own in found.items()}
    others = {name: {other: own for other, own in library.items() if other != name} for name in found}
    missed = [name for name in found if name_of(sought[name], library) != name]
    wrong = [f"{name} as {given}" for name in found if (given := name_of(sought[name], others[name]))]
    return Trials(len(found), missed, wrong)


def seconds_with_large_library(sought: Voiceprints) -> float:
    with tempfile.TemporaryDirectory() as home, closing(Ledger(Settings(home=Path(home)))) as ledger:
        migrate(ledger.database)
        for number in range(_LARGE_LIBRARY):
            ledger.library.add("admin", LibraryEntry(str(number), "model", sought.to_bytes()), 10)
        started, entries = time.perf_counter(), ledger.library.entries("admin")
        known = Voiceprints.from_bytes([entry.voiceprint for entry in entries])
        name_voices([Voice(None, sought), Voice(None, sought)], [entry.name for entry in entries], known)
        return time.perf_counter() - started


def main() -> None:
    found = people([*_LABELLED, *_UNLABELLED])
    result, seconds = trials(found), seconds_with_large_library(voiceprint(next(iter(found.values()))))
    print_table(
        ["Voices", "Not named", "Named as another", f"Seconds for {_LARGE_LIBRARY:,}"],
        [[result.tries, ", ".join(result.missed), ", ".join(result.wrong), f"{seconds:.2f}"]],
    )


if __name__ == "__main__":
    main()
